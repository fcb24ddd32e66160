"""Runs a snippet the way its author expects: as a script whose last expression is echoed."""

import ast
import atexit
import builtins
import contextlib
import mmap
import os
import site
import sys
import tempfile
import threading
import types
from importlib.machinery import SOURCE_SUFFIXES, FileFinder, ModuleSpec, SourceFileLoader

from reckon_sandbox.forkserver import tracebacks
from reckon_sandbox.forkserver.process_pools import install_process_pools
from reckon_sandbox.forkserver.protocol import MIB

OUT_OF_MEMORY = 112  # an exit code. A snippet that uses it misreports only itself
RECURSION_LIMIT = 10_000
_PERMISSION_CAUSE = "the sandbox forbids processes, sockets, links, file modes and files outside the working directory"


class _UncachedFinder(FileFinder):
    """Lists its directory for each import. The cache goes by modification time, which misses a file just written."""

    def find_spec(self, fullname: str, target: types.ModuleType | None = None) -> ModuleSpec | None:
        self.invalidate_caches()
        return super().find_spec(fullname, target)


def prepare_interpreter() -> None:
    """The settings that all snippets share, made once in the server."""
    sys.argv[:] = [tracebacks.FILENAME]
    sys.orig_argv.clear()
    sys.dont_write_bytecode = True
    sys.set_int_max_str_digits(0)
    sys.setrecursionlimit(RECURSION_LIMIT)
    site.setquit()
    install_process_pools()
    atexit._clear()
    tracebacks.install()


def prepare_process(scratch: str) -> None:
    """What must differ from one snippet to the next. `random` reseeds itself at a fork."""
    os.chdir(scratch)
    os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = scratch
    sys.path.insert(0, scratch)  # as for a script in that directory
    sys.path_importer_cache[scratch] = _UncachedFinder(scratch, (SourceFileLoader, SOURCE_SUFFIXES))
    for name in ("numpy.random", "sympy.core.random"):
        if name in sys.modules:
            sys.modules[name].seed()


def run(source: str) -> int:
    """Run the snippet to its end, and return the exit code."""
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(main)["__builtins__"] = builtins
    exit_code = _execute(source, vars(main))
    # What an interpreter does on its way out, less the slow teardown of every module.
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):  # the snippet may have closed or replaced it
            stream.flush()
    return exit_code


def _execute(source: str, namespace: dict[str, object]) -> int:
    try:
        # Given back on the way out, so that there is memory to describe a MemoryError with.
        with mmap.mmap(-1, 4 * MIB, mmap.MAP_PRIVATE):
            for code in _compile(source):
                exec(code, namespace)
    except SystemExit as request:
        if request.code in (None, 0):
            return 0
        _complain(f"SystemExit: {request.code}\n")
        return 1
    except BaseException as error:
        if isinstance(error, PermissionError) and error.strerror:
            error.strerror += f" ({_PERMISSION_CAUSE})"
        _complain(tracebacks.describe(error))
        return OUT_OF_MEMORY if isinstance(error, MemoryError) else 1
    return 0


def _compile(source: str) -> list[types.CodeType]:
    tracebacks.remember(source)
    module = ast.parse(source, tracebacks.FILENAME)
    last = [module.body.pop()] if module.body and isinstance(module.body[-1], ast.Expr) else []
    return [
        compile(module, tracebacks.FILENAME, "exec"),
        compile(ast.Interactive(last), tracebacks.FILENAME, "single"),
    ]


def _complain(text: str) -> None:
    os.write(2, text.encode(errors="backslashreplace"))
