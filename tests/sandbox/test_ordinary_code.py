"""Code that a model writes in good faith runs as it would anywhere."""

import pytest

from reckon_sandbox.pool import SandboxPool

pytestmark = pytest.mark.asyncio(loop_scope="session")

PRINTS = {
    "empty": ("", ""),
    "final expression": ("x = 6\nx + 1\nx * 7", "42\n"),
    "final string": ("'a'", "'a'\n"),
    "final None": ("print(1)\nNone", "1\n"),
    "huge integer": ("10**5000", "1" + "0" * 5000 + "\n"),
    "main guard": ("if __name__ == '__main__':\n    print('main')", "main\n"),
    "future import": ("from __future__ import annotations\ndef f(x: Missing): ...\nf.__name__", "'f'\n"),
    "own classes": (
        "import dataclasses, pickle\n@dataclasses.dataclass\nclass P:\n    x: 'int'\npickle.loads(pickle.dumps(P(1)))",
        "P(x=1)\n",
    ),
    "sys.exit": ("import sys\nprint(1)\nsys.exit(0)\nprint(2)", "1\n"),
    "exit": ("print(1)\nexit()", "1\n"),
    "empty stdin": ("import sys\nsys.stdin.read()", "''\n"),
    "thread pool": (
        "from concurrent.futures import *\nsum(ThreadPoolExecutor(8).map(abs, range(-9, 0)))",
        "45\n",
    ),
    "late thread": ("import threading\nthreading.Timer(0.05, print, ['late']).start()", "late\n"),
    "atexit": ("import atexit\n_ = atexit.register(print, 'bye')", "bye\n"),
    "asyncio": ("import asyncio\nasyncio.run(asyncio.to_thread(abs, -3))", "3\n"),
    "file": ("with open('a.txt', 'w') as f: f.write('hi')\nopen('a.txt').read()", "'hi'\n"),
    "temp file": (
        "import tempfile\nf = tempfile.TemporaryFile()\nf.write(b'abc')\nf.seek(1)\nf.read()",
        "b'bc'\n",
    ),
    "temp folder": (
        "import os, tempfile, numpy as np\nwith tempfile.TemporaryDirectory() as d:\n"
        "    np.save(d + '/a.npy', np.arange(3))\n    os.rename(d + '/a.npy', d + '/b.npy')\n"
        "    print(np.load(d + '/b.npy'))",
        "[0 1 2]\n",
    ),
    "lazy standard library": (
        "import graphlib, sqlite3\nsqlite3.connect(':memory:').execute('select 1 + 1').fetchone()",
        "(2,)\n",
    ),
    "lazy sympy": ("from sympy.crypto import encipher_shift\nencipher_shift('AB', 1)", "'BC'\n"),
    "lazy scipy": ("from scipy.cluster.vq import whiten\nprint(whiten([[0.0], [4.0]]).max())", "2.0\n"),
    "sympy": ("from sympy import *\nx = symbols('x')\nsolve(x**2 - 2)", "[-sqrt(2), sqrt(2)]\n"),
    "non-ASCII": ("π = 'π ≈ 三 🎲'\nprint(π)", "π ≈ 三 🎲\n"),
    "invalid UTF-8": ("import os\n_ = os.write(1, b'a\\xff')", "a\ufffd"),
    "deep recursion": (
        "import functools, sys\nsys.setrecursionlimit(10**6)\n@functools.cache\n"
        "def f(n): return n and 1 + f(n - 1)\nf(1500)",
        "1500\n",
    ),
    "recursion past Python's default": ("def f(n): return n and 1 + f(n - 1)\nf(5000)", "5000\n"),
    "own alarm": (
        "import signal\nsignal.signal(signal.SIGALRM, lambda *_: exit(print('rang')))\n"
        "signal.setitimer(signal.ITIMER_REAL, 0.01)\nwhile True: pass",
        "rang\n",
    ),
    "replaced stdout": ("import sys\nsys.stdout = open(1, 'w')\nprint('buffered')", "buffered\n"),
    "long source": ("#" * 2_000_000 + "\n1", "1\n"),
}

FAILS = {
    "input": ("input()", "EOFError"),
    "syntax": ("x = (", "SyntaxError"),
    "null byte": ("\0", "null bytes"),
    "exit code": ("import sys\nsys.exit(3)", "SystemExit: 3"),
    "exit message": ("exit('no solution')", "no solution"),
    "segfault": ("import ctypes\nctypes.string_at(0)", "SIGSEGV"),
    "abort": ("import os\nos.abort()", "SIGABRT"),
    "own SIGKILL": ("import os\nos.kill(os.getpid(), 9)", "SIGKILL"),
    "endless recursion": ("def f(): g()\ndef g(): f()\nf()", "RecursionError"),
}


@pytest.mark.parametrize(("code", "stdout"), PRINTS.values(), ids=PRINTS)
async def test_prints(run_snippet, code, stdout):
    result = await run_snippet(code)
    assert (result.status, result.stderr, result.stdout) == ("ok", "", stdout)


@pytest.mark.parametrize(("code", "cause"), FAILS.values(), ids=FAILS)
async def test_fails_briefly_with_its_cause(run_snippet, code, cause):
    result = await run_snippet(code)
    assert result.status == "error"
    assert cause in result.stderr
    assert len(result.stderr) < 5000


async def test_traceback_shows_only_the_snippet(run_snippet):
    result = await run_snippet("import json\ndef load():\n    return json.loads('{')\nprint('before')\nload()")
    frames = [line.strip() for line in result.stderr.splitlines() if line.startswith("  File")]
    assert frames == ['File "<snippet>", line 5, in <module>', 'File "<snippet>", line 3, in load']
    assert "return json.loads('{')" in result.stderr
    assert result.stdout == "before\n"


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("from sympy import nothing", "ImportError"),
        ("import json\ntry: json.loads('')\nexcept ValueError: raise KeyError(1)", "JSONDecodeError"),
        ("import numpy\nnumpy.mean([])", "RuntimeWarning"),
        ("import json, threading\nthreading.Thread(target=json.loads, args=['']).start()", "JSONDecodeError"),
    ],
)
async def test_errors_name_no_host_path(run_snippet, code, cause):
    stderr = (await run_snippet(code)).stderr
    assert cause in stderr
    assert "/lib/" not in stderr
    assert "reckon" not in stderr


@pytest.mark.parametrize("module", ["random", "numpy.random", "sympy.core.random"])
async def test_seeds_are_fresh(run_snippet, module):
    code = f"from {module} import random\nrandom()"
    assert len({float((await run_snippet(code)).stdout) for _ in range(3)}) == 3


async def test_nothing_is_left_of_an_earlier_snippet(run_snippet):
    first = await run_snippet("import os, sympy\nsympy.pi = x = 3\nopen('f', 'w')\nprint(os.getcwd())")
    second = await run_snippet("import os, sympy\nprint(sympy.pi, 'x' in dir(), os.listdir())")
    third = await run_snippet(f"open({first.stdout.strip() + '/f'!r})")
    assert (first.status, second.stdout, third.status) == ("ok", "pi False []\n", "error")


async def test_a_cold_pool_imports_the_libraries_behind_the_wall(nsjail):
    code = "import scipy.linalg, sympy\nprint(scipy.linalg.det([[2, 0], [0, 4]]), sympy.sqrt(8))"
    async with SandboxPool(1, nsjail=nsjail, warm=False) as pool:
        assert (await pool.execute(code, 60)).stdout == "8.0 2*sqrt(2)\n"
