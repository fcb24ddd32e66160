import asyncio
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from reckon_methods.answers import Grader, GraderError, Verdict, worker

TOWER = "9^{9^{9^{9}}}"
# Stands in for the algebra where only the process matters: it times out, hangs or crashes on request.
PUPPET = """
import os, sys, time
time.sleep(0.6 if "slow" in sys.argv else 0)
os.write(1, b"ready\\n")
for line in sys.stdin:
    if "111" in line and float(sys.argv[-1]) > 100: time.sleep(600)
    if "222" in line: os._exit(1)
    os.write(1, b"null\\n" if "111" in line else b"true\\n")
"""


@pytest.fixture
def puppet(monkeypatch):
    monkeypatch.setattr(worker, "_COMMAND", (sys.executable, "-c", PUPPET))


def processes(grader):
    return [each._process for pool in grader._pools for each in pool.workers if each._process]


def test_the_caller_never_imports_sympy():
    script = """
import sys
from reckon_methods.answers import Grader
with Grader() as grader:
    assert grader.equal("x+1", "1+x")
assert not {"sympy", "math_verify"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_threads_get_their_own_results(grader):
    with ThreadPoolExecutor(8) as threads:
        results = threads.map(lambda n: grader.equal(f"{n}+1", str(n + n % 2)), range(24))
    assert list(results) == [bool(n % 2) for n in range(24)]


def test_the_time_limit_holds_off_the_main_thread():
    with Grader(time_limit=0.5) as grader, ThreadPoolExecutor(1) as thread:
        assert thread.submit(grader.grade, r"\boxed{2}", "2").result() == Verdict("2", True)
        assert thread.submit(grader.grade, rf"\boxed{{{TOWER}}}", "1").result() == Verdict(TOWER, None)
        assert grader.equal("x+1", "1+x")


def test_a_stopped_worker_does_not_time_out():
    with Grader(time_limit=0.3, workers=1) as grader:
        assert grader.equal("x+1", "1+x")
        (child,) = psutil.Process(processes(grader)[0].pid).children()
        child.send_signal(signal.SIGSTOP)
        threading.Timer(1, child.send_signal, [signal.SIGCONT]).start()
        assert grader.equal("x+2", "2+x") is True


@pytest.mark.parametrize(
    "monster", ["1e999999999", "(" * 3000 + "x" + ")" * 3000, "x+" * 1_000_000], ids=lambda text: text[:12]
)
def test_monsters_are_not_equal(grader, monster):
    assert not grader.grade(rf"\boxed{{{monster}}}", "1").correct


@pytest.mark.parametrize("answer", ["x+111", "x+222"])
def test_a_timeout_or_a_crash_is_counted_and_not_cached(puppet, answer):
    timeouts = []
    with Grader(on_timeout=lambda: timeouts.append(answer)) as grader:
        assert [grader.equal(answer, "x"), grader.equal(answer, "x")] == [None, None]
        assert grader.equal("x+3", "x")
    assert len(timeouts) == 2


async def test_expensive_comparisons_do_not_block_a_cheap_one():
    with Grader(time_limit=600) as grader:
        expensive = [asyncio.create_task(grader.equal_async(TOWER, str(n))) for n in range(3)]
        await asyncio.sleep(0)
        assert await grader.equal_async("x+1", "1+x")
        assert not any(task.done() for task in expensive)
    assert all(isinstance(result, GraderError) for result in await asyncio.gather(*expensive, return_exceptions=True))


def test_a_worker_lost_while_idle_costs_no_answer(puppet):
    with Grader() as grader:
        assert grader.equal("x+3", "x")
        processes(grader)[0].kill()
        assert grader.equal("x+4", "x")


def test_start_up_is_off_the_clock(monkeypatch):
    monkeypatch.setattr(worker, "_COMMAND", (sys.executable, "-c", PUPPET, "slow"))
    with Grader(time_limit=0.5) as grader:
        assert grader.equal("x+3", "x")


@pytest.mark.parametrize(
    ("command", "cause"),
    [(("no-such-program",), "did not start"), ((sys.executable, "-c", "import absent"), "absent")],
)
def test_a_worker_that_cannot_start_is_an_error(monkeypatch, command, cause):
    monkeypatch.setattr(worker, "_COMMAND", command)
    with Grader() as grader, pytest.raises(GraderError, match=cause):
        grader.equal("x+1", "1+x")


async def test_the_loop_runs_during_a_comparison_and_closing_fails_it(puppet):
    with Grader(time_limit=600) as grader:
        hung = asyncio.create_task(grader.equal_async("x+111", "x"))
        await asyncio.sleep(0.05)
        assert await grader.equal_async("x+3" + " " * 600, "x")
        assert not hung.done()
        started = processes(grader)
    with pytest.raises(GraderError):
        await hung
    assert all(process.poll() is not None for process in started)
    with pytest.raises(GraderError, match="closed"):
        grader.equal("x+5", "x")


def test_the_cache_serves_both_orders_and_forgets_the_oldest(puppet):
    grader = Grader(cache_size=2)
    for n in range(3):
        grader.equal(f"x+{n}", "x")
    grader.close()
    assert grader.equal("x", "x+2")
    with pytest.raises(GraderError):
        grader.equal("x+0", "x")


def test_a_busy_worker_does_not_outlive_its_parent():
    script = f"""
import os, time
from reckon_methods.answers import Grader
grader = Grader(time_limit=1, workers=1)
grader.equal("x+1", "x")
print(grader._pools[0].workers[0]._process.pid, flush=True)
next(grader._compare({TOWER!r}, "1"))
time.sleep(0.2)
os._exit(0)
"""
    pid = int(subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout)
    for _ in range(300):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.1)
    psutil.Process(pid).kill()
    pytest.fail("the worker is still running")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the bound")
def test_memory_is_bounded(grader):
    grader.equal("x+1", "x+2")
    assert psutil.Process(processes(grader)[0].pid).rlimit(psutil.RLIMIT_AS)[0] == 2**30


@pytest.mark.parametrize(
    "template",
    [
        "{}",
        "1+{}",
        "x={}",
        r"\text{{{}}}+1",
        r"\variable{{{}}}",
        "x_{{{}}}",
        r"\operatorname{{{}}}(1)",
        "({}, 1)",
    ],
)
def test_answers_are_never_run(grader, tmp_path, template):
    canary = tmp_path / "canary"
    assert not grader.equal(template.format(f'open("{canary}","w")'), "x+1")
    assert not canary.exists()


def test_sympy_cannot_run_text_in_the_worker(tmp_path):
    script = """
import contextlib, sys, sympy
from reckon_methods.answers.algebra.parser import forbid_evaluation
sympy.sympify(f"open({sys.argv[1]!r}, 'w').close()")
forbid_evaluation()
for route in (sympy.sympify, sympy.parse_expr, sympy.Number, lambda code: sympy.lambdify([], code)()):
    with contextlib.suppress(ValueError):
        route(f"open({sys.argv[2]!r}, 'w').close()")
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "before", tmp_path / "after"], check=True)
    assert [path.name for path in tmp_path.iterdir()] == ["before"]
