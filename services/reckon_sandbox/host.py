"""What this machine offers a sandbox: its kernel's walls, its interpreter and its libraries."""

import importlib.util
import os
import platform
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from reckon.errors import UnsupportedError
from reckon_sandbox.forkserver import landlock
from reckon_sandbox.forkserver.protocol import MIB, Config

PACKAGE = Path(__file__).resolve().parent
SYSTEM_LIBRARIES = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib")
SYSTEM_DATA = ("/etc/ld.so.cache", "/usr/share/zoneinfo", "/dev/urandom")
INSTALL = "install reckon-llm[sandbox]"
ELSEWHERE = "or use a Reckon server that has a sandbox (--server)"

# The whole environment of a fork server, and so of a snippet.
ENVIRONMENT = {
    "LANG": "C.UTF-8",
    # A process with threads cannot be forked safely.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    # Otherwise each thread of a snippet reserves 64 MiB of its address space.
    "MALLOC_ARENA_MAX": "1",
}


@dataclass(frozen=True)
class Limits:
    """What one snippet may use."""

    memory_mb: int = 1024  # on top of the interpreter and the libraries loaded in advance
    output_bytes: int = 1_048_576  # stdout and stderr together
    disk_mb: int = 32  # written to files, in total


def configure(limits: Limits, warm: bool) -> Config:
    """A fork server's configuration, less its scratch folder. Raises where no sandbox can be had."""
    if platform.system() != "Linux" or platform.machine() not in ("x86_64", "aarch64"):
        raise UnsupportedError(
            f"the sandbox needs Linux on x86-64 or aarch64, not {platform.system()} on {platform.machine()}: "
            f"run Reckon in a Linux container, {ELSEWHERE}"
        )
    try:
        landlock_abi = landlock.abi()
    except OSError as error:
        raise UnsupportedError(
            f"this kernel has no Landlock ({error.strerror}): "
            f"use Linux 5.13 or later with landlock in its lsm= boot option, {ELSEWHERE}"
        ) from error
    for name in ("pyseccomp", "numpy", "scipy", "sympy"):
        if importlib.util.find_spec(name) is None:
            raise UnsupportedError(f"the sandbox needs {name}: {INSTALL}")
    try:
        seccomp = importlib.import_module("reckon_sandbox.seccomp")
        allow_filter, meter_filter = seccomp.allow_filter(), seccomp.meter_filter()
    except (RuntimeError, OSError) as error:
        raise UnsupportedError(
            f"the sandbox needs libseccomp 2.5 or later ({error}): install it (`apt install libseccomp2`)"
        ) from error
    return Config(
        memory_bytes=limits.memory_mb * MIB,
        output_bytes=limits.output_bytes,
        disk_bytes=limits.disk_mb * MIB,
        warm=warm,
        scratch="",
        site_packages=_site_packages(),
        readable=_readable(),
        landlock_abi=landlock_abi,
        allow_filter=allow_filter.hex(),
        meter_filter=meter_filter.hex(),
        syscalls=seccomp.numbers(),
    )


def interpreter() -> str:
    """The real program behind a virtual environment's link or copy."""
    return os.path.realpath(getattr(sys, "_base_executable", sys.executable))


def server_command() -> list[str]:
    """Unbuffered, so that a killed snippet's output is kept; without `site`, so that no .pth file runs."""
    start = (
        f"import sys; sys.path.append({str(PACKAGE.parent)!r}); "
        "from reckon_sandbox.forkserver.server import main; sys.path.pop(); main()"
    )
    return [interpreter(), "-I", "-S", "-u", "-X", "utf8", "-c", start]


def _site_packages() -> list[str]:
    """Only these: the rest of sys.path may be the working directory or the source of an editable install."""
    folders = (Path(entry) for entry in sys.path)
    named = (each for each in folders if each.name in ("site-packages", "dist-packages") and each.is_dir())
    return [str(folder.resolve()) for folder in named]


def _readable() -> list[str]:
    python = [sysconfig.get_path("stdlib"), f"{sys.base_exec_prefix}/{sys.platlibdir}"]
    paths = [*SYSTEM_LIBRARIES, *SYSTEM_DATA, *map(os.path.realpath, python), *_site_packages()]
    return [path for path in dict.fromkeys(paths) if Path(path).exists()]
