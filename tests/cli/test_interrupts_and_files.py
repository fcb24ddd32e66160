import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from tests.cli.test_legacy_runs import STORED
from tests.support.planner import Worker
from tests.support.waiting import HANG_TIMEOUT_SECONDS, until

from reckon_methods.storage import write_atomically
from reckon_runtime.task_library import SHIPPED

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def temporary_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("tmp")


@pytest.mark.parametrize(
    ("signal_number", "exit_code"),
    [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM), (signal.SIGHUP, -signal.SIGHUP)],
)
async def test_signal_leaves_no_temporary_directory(launch, scripted, temporary_directory, signal_number, exit_code):
    if signal.getsignal(signal_number) is signal.SIG_IGN:
        pytest.skip("the command would inherit that this signal is ignored")
    model = await scripted(faults=["hang"])
    environment = {"TMPDIR": str(temporary_directory), "RECKON_NSJAIL": "off"}
    process = await launch("solve", "1 + 1?", "--strategy", "tools", "--base-url", model.url, env=environment)
    await until(lambda: model.calls)
    assert list(temporary_directory.glob("reckon-*"))
    process.send_signal(signal_number)
    _, stderr = await process.communicate()
    assert (process.returncode, stderr, list(temporary_directory.iterdir())) == (exit_code, b"", [])


async def test_navigator_prints_progress_to_a_pipe_and_stops_while_it_learns(launch, tmp_path):
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        pytest.skip("the command would inherit that SIGINT is ignored")
    write_atomically(tmp_path / "log/traces/episodes/0.json", (FIXTURES / "navigator-episode-1.json").read_text())
    (tmp_path / "log/run.json").write_text(STORED["files"]["navigator/run.json"])
    (tmp_path / "slow.toml").write_text("updates = 1000000\nbatch = 4096")
    process = await launch("train", "navigator", "log", "--out", "run", "--config", "slow.toml")
    assert await process.stderr.readline() == b"Learning: 0/1\n"
    process.send_signal(signal.SIGINT)
    await asyncio.wait_for(process.communicate(), HANG_TIMEOUT_SECONDS)
    assert process.returncode == 130
    assert not (tmp_path / "run/policy.json").exists()


async def test_solve_rejects_unwritable_trace_before_any_call(reckon, scripted, tmp_path):
    model = await scripted()
    (tmp_path / "file").touch()
    ran = await reckon("solve", "1 + 1?", "--base-url", model.url, "--trace", "file/trace.json")
    assert (ran.code, ran.stderr, model.calls) == (2, "reckon: cannot write file/trace.json: Not a directory\n", [])


async def test_view_does_not_replace_a_foreign_page(reckon, tmp_path):
    shutil.copy(FIXTURES / "trace-1.json", tmp_path / "index.json")
    (tmp_path / "index.html").write_text("<title>My site</title>")
    assert (await reckon("view", "index.json")).code == 2
    assert (tmp_path / "index.html").read_text() == "<title>My site</title>"
    (tmp_path / "index.html").unlink()
    assert [(await reckon("view", "index.json")).code for _ in range(2)] == [0, 0]


async def test_artifacts_put_names_hidden_files(reckon, tmp_path):
    for name in ("data.csv", ".env", "nested/.config", ".git/HEAD"):
        write_atomically(tmp_path / "source" / name, "x")
    ran = await reckon("artifacts", "put", "source", "mine", "--json")
    assert json.loads(ran.stdout) == {"path": "mine", "skipped": [".env", ".git", "nested/.config"]}
    assert "'.env', '.git', 'nested/.config'" in ran.stderr


def test_signal_is_delivered_again_if_a_library_discards_the_interrupt():
    program = """
import contextlib, os, signal, time
from reckon_cli import event_loop
async def compute():
    with contextlib.suppress(BaseException):
        signal.raise_signal(signal.SIGTERM)
    for _ in range(6000):
        time.sleep(0.01)
try:
    event_loop.run(compute())
except event_loop.SignalInterrupt as interrupt:
    print(interrupt.signal_number, type(interrupt.__context__).__name__, flush=True)
    os._exit(0)
"""
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert ran.stdout == f"{signal.SIGTERM.value} SignalInterrupt\n", ran.stderr


@pytest.mark.parametrize("arguments", [("solve", "1 + 1?"), ("plan", "sum", "-")])
async def test_command_runs_in_an_unreadable_working_directory(scripted, tmp_path, arguments):
    model = await scripted(Worker() if "plan" in arguments else ["\\boxed{3}"])
    # Root can read any directory until it drops these capabilities.
    unprivileged = [] if os.geteuid() else ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    command = *unprivileged, sys.executable, "-m", "reckon_cli", *arguments, "--base-url", model.url, "--json"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = await asyncio.create_subprocess_exec(
        "sh", "-c", 'chmod 0 .; exec "$@"', "sh", *command, cwd=tmp_path, **pipes
    )
    stdout, stderr = await process.communicate(b"1 2")
    tmp_path.chmod(0o700)
    assert process.returncode == 0, stderr
    assert str(json.loads(stdout)["result" if "plan" in arguments else "answer"]) == "3"


async def test_calibrate_does_not_replace_a_foreign_plot_or_trials_directory(reckon, scripted, tmp_path):
    model = await scripted(Worker())
    for name in ("logo.svg", "drug.trials/notes.txt"):
        write_atomically(tmp_path / name, "theirs")
        ran = await reckon("calibrate", "sum", "--out", f"{name[:4]}.json", "--base-url", model.url)
        assert (ran.code, (tmp_path / name).read_text(), model.calls) == (2, "theirs", [])


async def test_planner_trains_beside_an_installed_task_but_not_among_other_files(reckon, tmp_path):
    shutil.copytree(SHIPPED / "deadlines", tmp_path / "task", ignore=shutil.ignore_patterns("ppo.json"))
    write_atomically(tmp_path / "theirs/metrics.jsonl", "theirs")
    command = "train", "planner", "deadlines", "--table", "task/table.json", "--steps", 1024, "--episodes", 1, "--out"
    assert (await reckon(*command, "theirs")).code == 2
    assert (tmp_path / "theirs/metrics.jsonl").read_text() == "theirs"
    assert (await reckon(*command, "task", "--json")).json["policy"] == "task/ppo.json"
