"""Landlock: which files a snippet can open."""

import os
import stat
import struct
from collections.abc import Iterable

from reckon_sandbox.forkserver.kernel import call

# The same numbers on x86-64 and aarch64.
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
ASK_VERSION = 1
RULE_PATH_BENEATH = 1

WRITE_FILE = 1 << 1
READ_FILE = 1 << 2
READ_DIR = 1 << 3
REMOVE_DIR = 1 << 4
REMOVE_FILE = 1 << 5
MAKE_DIR = 1 << 7
MAKE_REG = 1 << 8
REFER = 1 << 13
TRUNCATE = 1 << 14

FILE_RIGHTS = READ_FILE | WRITE_FILE | TRUNCATE
SCRATCH_RIGHTS = FILE_RIGHTS | READ_DIR | REMOVE_DIR | REMOVE_FILE | MAKE_DIR | MAKE_REG | REFER


def abi() -> int:
    """The kernel's Landlock version. Raises OSError where there is none."""
    return call("syscall", CREATE_RULESET, None, 0, ASK_VERSION)


def restrict(version: int, readable: Iterable[str], scratch: str) -> None:
    """Deny this process every right that this version knows, but reading `readable` and using `scratch`."""
    files = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(version, 16)) - 1
    tcp = 0b11 if version >= 4 else 0
    signals_and_sockets = 0b11 if version >= 6 else 0
    handled = struct.pack("QQQ", files, tcp, signals_and_sockets)
    ruleset = call("syscall", CREATE_RULESET, handled, len(handled), 0)
    for path in readable:
        _grant(ruleset, path, READ_FILE | READ_DIR)
    _grant(ruleset, os.devnull, FILE_RIGHTS & files)
    _grant(ruleset, scratch, SCRATCH_RIGHTS & files)
    call("syscall", RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _grant(ruleset: int, path: str, rights: int) -> None:
    target = os.open(path, os.O_PATH)
    if not stat.S_ISDIR(os.fstat(target).st_mode):
        rights &= FILE_RIGHTS
    call("syscall", ADD_RULE, ruleset, RULE_PATH_BENEATH, struct.pack("=Qi", rights, target), 0)
    os.close(target)
