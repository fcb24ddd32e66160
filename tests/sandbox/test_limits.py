"""Time, memory, output, disk and threads all run out."""

import pytest

from reckon_sandbox.forkserver import meter
from reckon_sandbox.pool import Limits, SandboxPool

pytestmark = pytest.mark.asyncio(loop_scope="session")

# Calls `step` until it is refused, but never without end, and prints how often it worked.
REPEAT = """
import os, tempfile, threading
kept, done = [], 0
try:
    for done in range(5000):
        {step}
except (OSError, RuntimeError) as error:
    print(done, error)
"""


async def repeat(run_snippet, step):
    done, cause = (await run_snippet(REPEAT.format(step=step))).stdout.split(maxsplit=1)
    return int(done), cause


async def test_timed_out_code_gives_its_worker_back(run_snippet):
    result = await run_snippet("print('so far', end='')\nwhile True: pass", timeout=1)
    assert (result.status, result.stdout) == ("timeout", "so far")
    assert 1 <= result.seconds < 10
    assert (await run_snippet("print(1)")).stdout == "1\n"


@pytest.mark.parametrize(
    "code",
    [
        "from signal import *\npthread_sigmask(SIG_BLOCK, valid_signals())\npause()",
        "import os, signal\nos.kill(os.getpid(), signal.SIGSTOP)",
        "import threading\nthreading.Timer(60, print).start()",
        "import os\nwhile True: os.kill(os.getpid(), 0)",
    ],
    ids=["blocks signals", "stops itself", "leaves a thread", "keeps the server busy"],
)
async def test_timeout_cannot_be_dodged(run_snippet, code):
    assert (await run_snippet(code, timeout=0.2)).status == "timeout"


async def test_numpy_works_under_the_default_memory_limit(run_snippet):
    result = await run_snippet("import numpy as np\na = np.ones((500, 500))\nint((a @ a).max())")
    assert (result.status, result.stdout) == ("ok", "500\n")


@pytest.mark.parametrize("code", ["bytearray(2 << 30)", "import numpy\nnumpy.ones(1 << 28)"])
async def test_memory_limit(run_snippet, code):
    result = await run_snippet(code)
    assert result.status == "memory_limit"
    assert "MemoryError" in result.stderr


async def test_loaded_libraries_do_not_count_as_memory(run_snippet):
    assert (await run_snippet("len(bytes(1000 << 20)) >> 20")).stdout == "1000\n"


async def test_small_limits(nsjail):
    limits = Limits(memory_mb=32, output_bytes=500, disk_mb=1)
    async with SandboxPool(1, limits, nsjail, warm=False) as pool:
        growing = await pool.execute("x = None\nwhile True: x = (x,)", 30)
        exact = await pool.execute("print('x' * 499)", 30)
        both = await pool.execute("import os\nos.write(1, b'x' * 300)\nos.write(2, b'y' * 300)", 30)
        large = await pool.execute("open('f', 'wb').write(bytes(2 << 20))", 30)
    assert growing.status == "memory_limit"
    assert (exact.status, len(exact.stdout)) == ("ok", 500)
    assert (both.status, len(both.stdout + both.stderr)) == ("output_limit", 500)
    assert "quota" in large.stderr


async def test_endless_printing_is_cut(run_snippet):
    result = await run_snippet("while True: print('x' * 99)")
    assert (result.status, len(result.stdout)) == ("output_limit", Limits().output_bytes)


@pytest.mark.parametrize(
    "step",
    [
        "open(str(done), 'wb').write(bytes(5 << 20))",
        "kept.append(tempfile.TemporaryFile()); kept[-1].write(bytes(5 << 20))",
        "os.pwrite(os.open(str(done), os.O_CREAT | os.O_WRONLY), bytes(5 << 20), 7)",
        "open(str(done), 'wb').truncate(5 << 20)",
    ],
    ids=["named", "unlinked", "pwrite", "truncate"],
)
async def test_disk_limit_is_over_all_files(run_snippet, step):
    done, cause = await repeat(run_snippet, step)
    assert done == Limits().disk_mb // 5
    assert "quota" in cause


async def test_scattered_bytes_cost_whole_blocks(run_snippet):
    step = "kept = kept or open('f', 'wb', 0); kept.seek(done * 4096); kept.write(b'x')"
    done, cause = await repeat(run_snippet, step)
    assert 0 < done * 4096 <= Limits().disk_mb << 20
    assert "quota" in cause


@pytest.mark.parametrize(
    ("step", "most"),
    [
        ("open(str(done), 'w').close()", meter.FILES),
        ("os.mkdir('d'); os.chdir('d')", meter.FOLDERS),
        ("t = threading.Thread(); t.start(); t.join()", meter.THREADS),
        ("os.pipe()", 32),
    ],
    ids=["files", "folders", "threads", "descriptors"],
)
async def test_counts_are_limited(run_snippet, step, most):
    done, _ = await repeat(run_snippet, step)
    assert most / 4 < done <= most


async def test_a_file_cannot_take_the_place_of_stdout(run_snippet):
    result = await run_snippet("import os\nos.close(1)\nf = open('f', 'w')\nprint(f.fileno())\nos.dup2(3, 1)")
    assert result.stdout == "3\n"
    assert "PermissionError" in result.stderr


async def test_upper_bits_do_not_disguise_stdout(run_snippet):
    code = "import ctypes\nlibc = ctypes.CDLL(None)\nlibc.close(ctypes.c_long(1 << 32 | 1))\nprint('open')"
    assert (await run_snippet(code)).stdout == "open\n"
