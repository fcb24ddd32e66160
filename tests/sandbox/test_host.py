"""Where no sandbox can be had, one line says why and what to do."""

import ctypes.util
import errno
import os
import platform
import struct
import subprocess
import sys

import pyseccomp
import pytest

from reckon.errors import UnsupportedError
from reckon_sandbox import pool, seccomp
from reckon_sandbox.pool import SandboxPool


async def refusal(nsjail="off"):
    with pytest.raises(UnsupportedError) as caught:
        async with SandboxPool(2, nsjail=nsjail, warm=False):
            pass
    assert "\n" not in str(caught.value)
    return str(caught.value)


def python(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)


@pytest.fixture
def broken_nsjail(tmp_path, monkeypatch):
    program = tmp_path / "nsjail"
    program.write_text("#!/bin/sh\necho '[E] clone: Operation not permitted' >&2\nexit 255\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        ("landlock_create_ruleset", errno.ENOSYS, ["no Landlock", "5.13"]),
        ("landlock_restrict_self", errno.EPERM, ["wall could not be raised"]),
        ("seccomp", errno.EPERM, ["wall could not be raised"]),
    ],
)
def test_a_kernel_that_refuses(call, error, words):
    result = python(f"""
import asyncio, pyseccomp
from reckon_sandbox.pool import SandboxPool
kernel = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
kernel.add_rule(pyseccomp.ERRNO({error}), {call!r})
kernel.load()
asyncio.run(SandboxPool(1, nsjail="off", warm=False).__aenter__())
""")
    last_line = result.stderr.splitlines()[-1]
    assert all(word in last_line for word in ["UnsupportedError", *words])


async def test_not_linux(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    assert "needs Linux" in await refusal()


async def test_no_libseccomp(monkeypatch):
    monkeypatch.delitem(sys.modules, "pyseccomp")
    monkeypatch.delitem(sys.modules, "reckon_sandbox.seccomp")
    monkeypatch.setattr(ctypes.util, "find_library", lambda name: None)
    assert "apt install libseccomp2" in await refusal()


async def test_required_nsjail_is_absent(monkeypatch):
    monkeypatch.setattr(pool, "find_nsjail", lambda: None)
    assert "not on PATH" in await refusal("required")


async def test_required_nsjail_cannot_start(broken_nsjail):
    assert "Operation not permitted" in await refusal("required")


async def test_optional_nsjail_cannot_start(broken_nsjail, caplog):
    async with SandboxPool(1, warm=False) as sandbox:
        assert "nsjail" not in sandbox.walls
        assert (await sandbox.execute("1", 30)).stdout == "1\n"
    assert "Operation not permitted" in caplog.text


def test_the_pool_imports_nothing_heavy_or_particular_to_linux():
    unwanted = {"numpy", "scipy", "sympy", "pyseccomp", "resource"}
    result = python(f"import sys, reckon_sandbox.pool\nprint(sys.modules.keys() & {unwanted})")
    assert result.stdout == "set()\n"


@pytest.mark.parametrize("arch", [pyseccomp.Arch.X86_64, pyseccomp.Arch.AARCH64], ids=["x86-64", "aarch64"])
@pytest.mark.parametrize("compile_filter", [seccomp.allow_filter, seccomp.meter_filter])
def test_filters_compile_for_both_architectures(compile_filter, arch):
    constants = {constant for *_, constant in struct.iter_unpack("HBBI", compile_filter(arch))}
    assert {arch, pyseccomp.resolve_syscall(arch, "openat"), pyseccomp.KILL_PROCESS} <= constants
