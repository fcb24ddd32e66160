"""The outer wall: nsjail, started once around each fork server."""

import os
import shutil
import sys
from pathlib import Path

from reckon_sandbox import host
from reckon_sandbox.forkserver.protocol import MIB, Config

SCRATCH = "/scratch"


def find() -> str | None:
    return shutil.which("nsjail") or shutil.which("nsjail", path=Path(sys.executable).parent)


def command(nsjail: str, config: Config) -> list[str]:
    """The start of a command line: fresh namespaces with only the libraries mounted, and no /proc."""
    # A child's files can outlast the start of the next child.
    scratch_bytes = 2 * config.disk_bytes + 16 * MIB
    arguments = [nsjail, "--mode", "o", "--quiet", "--keep_env", "--disable_proc", "--iface_no_lo"]
    # The limits are each child's. nsjail's defaults would end the server, and starve it of CPU.
    arguments += ["--time_limit", "0", "--disable_rlimits", "--nice_level", str(os.nice(0))]
    arguments += ["--mount", f"none:{SCRATCH}:tmpfs:size={scratch_bytes}", "--bindmount", os.devnull]
    for path in _outermost([*config.readable, host.interpreter(), str(host.PACKAGE)]):
        arguments += ["--bindmount_ro", path]
    return [*arguments, "--"]


def _outermost(paths: list[str]) -> list[str]:
    return [path for path in paths if not any(Path(other) in Path(path).parents for other in paths)]
