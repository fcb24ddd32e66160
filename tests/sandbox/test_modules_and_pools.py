import shutil
import tempfile

import pytest

from reckon_sandbox.pool import SandboxPool

pytestmark = pytest.mark.asyncio(loop_scope="session")

PRELUDE = """
import multiprocessing as mp, multiprocessing.dummy, random, threading, time
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing.pool import Pool, ThreadPool
def square(x): return x * x
def append_one(items): items.append(1); return items
def draw_seeded(seed): random.seed(seed); time.sleep(0.001); return random.random()
"""


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("with mp.Pool(4) as pool: print(pool.map(square, range(4)))", "[0, 1, 4, 9]"),
        ("with Pool() as pool: print(pool.starmap(pow, [(2, 3), (3, 2)]))", "[8, 9]"),
        (
            "with mp.get_context('spawn').Pool(2) as pool: print(sum(pool.imap_unordered(square, range(99), 7)))",
            "318549",
        ),
        ("pool = mp.Pool(); result = pool.apply_async(square, (5,)); pool.close(); pool.join(); result.get()", "25"),
        ("mp.Pool().map(square, [3])", "[9]"),
        ("with ThreadPool(3) as pool: print(pool.map(lambda x: x + 1, range(3)))", "[1, 2, 3]"),
        ("barrier = threading.Barrier(3); sorted(ThreadPool(3).map(lambda _: barrier.wait(), 'abc'))", "[0, 1, 2]"),
        ("multiprocessing.dummy.Pool(2).map(square, [2])", "[4]"),
        ("with ProcessPoolExecutor() as pool: print(list(pool.map(square, range(3), chunksize=2)))", "[0, 1, 4]"),
        ("next(as_completed([ProcessPoolExecutor(2).submit(pow, 2, exp=5)])).result()", "32"),
        ("items = []; mp.Pool(2).map(append_one, [items] * 2, 1), items", "([[1], [1]], [])"),
        ("items = []; ProcessPoolExecutor().submit(append_one, items).result(), items", "([1], [])"),
        ("mp.Pool(8).map(draw_seeded, range(16)) == list(map(draw_seeded, range(16)))", "True"),
        ("queue = mp.Queue(); queue.put([1]); queue.qsize(), queue.get(timeout=20)", "(1, [1])"),
        ("lock = mp.Lock(); lock.acquire(), lock.acquire(False), lock.acquire(timeout=0.01)", "(True, False, False)"),
        ("lock = mp.RLock()\nwith lock, lock: print('held')", "held"),
        ("event = mp.Event(); threading.Timer(0.01, event.set).start(); event.wait(20)", "True"),
        (
            "total = mp.Value('i', 4)\nwith total.get_lock(): total.value += 1\ntotal.value, mp.Array('d', 1)[:]",
            "(5, [0.0])",
        ),
    ],
)
async def test_multiprocessing_gives_the_results_of_real_processes(run_snippet, code, expected):
    execution = await run_snippet(PRELUDE + code)
    assert (execution.status, execution.stdout, execution.stderr) == ("ok", expected + "\n", "")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("mp.Pool().map(lambda x: 1 / x, [0])", "ZeroDivisionError"),
        ("mp.Process(target=print).start()", "the sandbox cannot start a process"),
        ("mp.get_context('spawn').Process(target=print).start()", "the sandbox cannot start a process"),
        ("mp.Manager()", "the sandbox cannot start a process"),
        ("import subprocess; subprocess.run(['true'])", "the sandbox forbids processes"),
        ("import os; os.fork()", "the sandbox forbids processes"),
        ("from multiprocessing.shared_memory import SharedMemory; SharedMemory(create=True, size=8)", "the sandbox"),
    ],
)
async def test_error_names_its_cause(run_snippet, code, cause):
    execution = await run_snippet(PRELUDE + code)
    assert execution.status == "error"
    assert cause in execution.stderr.splitlines()[-1]


async def test_snippet_imports_the_modules_that_it_writes_and_no_later_snippet_does(run_snippet):
    code = """
import importlib, pathlib
for index in range(50):
    pathlib.Path(f"helper{index}.py").write_text(f"VALUE = {index}")
    assert importlib.import_module(f"helper{index}").VALUE == index
pathlib.Path("package").mkdir()
pathlib.Path("package/module.py").write_text("from helper7 import VALUE")
from package.module import VALUE
VALUE
"""
    assert (await run_snippet(code)).stdout == "7\n"
    assert "No module named 'helper7'" in (await run_snippet("import helper7")).stderr


async def test_snippet_runs_after_the_temporary_directory_is_cleaned(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    async with SandboxPool(1, nsjail="off", warm=False) as pool:
        (scratch,) = tmp_path.iterdir()
        shutil.rmtree(scratch)
        assert (await pool.execute("open('file', 'w').write('abc')", 30)).stdout == "3\n"
