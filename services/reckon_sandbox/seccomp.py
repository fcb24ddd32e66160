"""The two seccomp filters, compiled once by the service and loaded by every child.

A call must pass both. The allow-list says what exists at all; the meter sends some of that to the fork
server for a ruling.
"""

import errno
import fcntl
import mmap
import os
import socket
import termios
from collections.abc import Iterable

import pyseccomp
from pyseccomp import ALLOW, EQ, ERRNO, GT, MASKED_EQ, NE, NOTIFY, Arch, Arg

# Names that an architecture lacks are left out of its filter.
ALWAYS = """
    read readv pread64 write pwrite64 lseek ftruncate close dup dup2 dup3 pipe pipe2
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents64
    getcwd chdir fchdir unlink unlinkat rmdir rename renameat
    brk munmap mremap mprotect madvise
    set_robust_list rseq sched_yield exit exit_group restart_syscall
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack
    kill tgkill pause alarm getitimer setitimer
    clock_gettime clock_getres clock_nanosleep nanosleep gettimeofday time times getrusage
    getpid getppid gettid getuid geteuid getgid getegid getrlimit getrandom getcpu uname sysinfo
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait recvfrom recvmsg getsockname
"""
METERED = "open openat mkdir mkdirat write pwrite64 lseek ftruncate clone kill tgkill exit_group"

INT = 0xFFFFFFFF  # the kernel ignores the upper half of an int argument, so a refusal must too
OPEN_FLAGS = {"open": 1, "openat": 2}
TMPFILE = os.O_TMPFILE & ~os.O_DIRECTORY
THREAD = 0x10F00  # CLONE_THREAD, _SIGHAND, _FILES, _FS, _VM
THREAD_OPTIONS = 0x7C0000  # CLONE_SYSVSEM, _SETTLS, _PARENT_SETTID, _CHILD_CLEARTID, _DETACHED
FUTEX_WAITS_AND_WAKES = (0, 1, 3, 9, 10)

Rule = tuple[int, str, *tuple[object, ...]]


def allow_filter(arch: int = Arch.NATIVE) -> bytes:
    return _compile(ERRNO(errno.EPERM), _allow_rules(), arch)


def meter_filter(arch: int = Arch.NATIVE) -> bytes:
    return _compile(ALLOW, _meter_rules(), arch)


def numbers() -> dict[str, int]:
    """The calls that the fork server has to know by number."""
    return {name: pyseccomp.resolve_syscall(Arch.NATIVE, name) for name in ["seccomp", *METERED.split()]}


def _allow_rules() -> Iterable[Rule]:
    for name in ALWAYS.split():
        yield ALLOW, name
    # Before its third ABI, Landlock misses a truncation by an open that does not ask to write.
    for name, flags in OPEN_FLAGS.items():
        yield ALLOW, name, Arg(flags, MASKED_EQ, os.O_ACCMODE | os.O_TRUNC, os.O_RDONLY)
        yield ALLOW, name, Arg(flags, MASKED_EQ, os.O_ACCMODE, os.O_WRONLY)
        yield ALLOW, name, Arg(flags, MASKED_EQ, os.O_ACCMODE, os.O_RDWR)
    # Only folders that the server can empty again.
    yield ALLOW, "mkdir", Arg(1, MASKED_EQ, 0o700, 0o700)
    yield ALLOW, "mkdirat", Arg(2, MASKED_EQ, 0o700, 0o700)
    yield ALLOW, "renameat2", Arg(4, EQ, 0)
    yield ALLOW, "writev", Arg(0, EQ, 2)  # the C library's last words
    # A shared mapping writes to a file unmetered, and holds memory that RLIMIT_AS stops counting.
    yield ALLOW, "mmap", Arg(3, MASKED_EQ, mmap.MAP_SHARED, 0)
    # Threads, but no processes. The flags of clone3 cannot be inspected; on ENOSYS, libc uses clone.
    yield ALLOW, "clone", Arg(0, MASKED_EQ, INT & ~THREAD_OPTIONS, THREAD)
    yield ERRNO(errno.ENOSYS), "clone3"
    for operation in FUTEX_WAITS_AND_WAKES:
        yield ALLOW, "futex", Arg(1, MASKED_EQ, 0x7F, operation)
    for name in ("prlimit64", "sched_getaffinity"):
        yield ALLOW, name, Arg(0, EQ, 0)
    for command in (fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL, fcntl.F_DUPFD_CLOEXEC):
        yield ALLOW, "fcntl", Arg(1, EQ, command)
    for request in (termios.FIOCLEX, termios.FIONCLEX, termios.FIONBIO):
        yield ALLOW, "ioctl", Arg(1, EQ, request)
    # asyncio wakes itself through a pair of stream sockets, which can reach nothing but each other.
    yield ALLOW, "socketpair", Arg(0, EQ, socket.AF_UNIX), Arg(1, MASKED_EQ, 0xF, socket.SOCK_STREAM)
    yield ALLOW, "sendto", Arg(4, EQ, 0)
    for name in ("fsync", "fdatasync"):  # scratch files are never kept, so succeed and spare the disk
        yield ERRNO(0), name


def _meter_rules() -> Iterable[Rule]:
    for name in ("mkdir", "mkdirat", "pwrite64", "ftruncate", "clone", "kill", "tgkill", "exit_group"):
        yield NOTIFY, name
    for name, flags in OPEN_FLAGS.items():
        for creating in (os.O_CREAT, TMPFILE):
            yield NOTIFY, name, Arg(flags, MASKED_EQ, creating, creating)
    yield NOTIFY, "lseek", Arg(1, NE, 0)
    # Writes to the standard streams go unmetered, so no file may ever take their numbers.
    yield NOTIFY, "write", Arg(0, GT, 2)
    for stream in range(3):
        yield ERRNO(0), "close", Arg(0, MASKED_EQ, INT, stream)
        for name in ("dup2", "dup3"):
            yield ERRNO(errno.EPERM), name, Arg(1, MASKED_EQ, INT, stream)


def _compile(default: int, rules: Iterable[Rule], arch: int) -> bytes:
    program = pyseccomp.SyscallFilter(default)
    program.set_attr(pyseccomp.Attr.ACT_BADARCH, pyseccomp.KILL_PROCESS)
    if not program.exist_arch(arch):
        program.add_arch(arch)
        program.remove_arch(Arch.NATIVE)
    for rule in rules:
        program.add_rule(*rule)
    with os.fdopen(os.memfd_create("bpf"), "w+b") as file:
        program.export_bpf(file)
        file.seek(0)
        return file.read()
