"""Makes `multiprocessing` usable in a child, which may start no process and map no shared memory.

Locks and shared values become local to the process. A process pool runs its tasks on one thread, on copies of their
arguments: like a pool of one process, its tasks cannot race on globals such as the random state. The isolation layers
do not depend on any of this.
"""

import _multiprocessing  # type: ignore[import-not-found]
import _posixshmem  # type: ignore[import-not-found]
import concurrent.futures.process
import copy
import errno
import mmap
import multiprocessing.heap
import multiprocessing.pool
import multiprocessing.process
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, NoReturn

_RECURSIVE_MUTEX = 0  # the `kind` of a multiprocessing.RLock
_BasePool = multiprocessing.pool.Pool


class _LocalSemLock:
    """Implements the interface of `_multiprocessing.SemLock` between threads."""

    SEM_VALUE_MAX = 2**31 - 1
    handle = name = None

    def __init__(self, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> None:
        self.kind = kind
        self.maxvalue = maxvalue
        self._value = value
        self._owner: int | None = None
        self._acquire_count = 0
        self._released = threading.Condition()

    def acquire(self, block: bool = True, timeout: float | None = None) -> bool:
        with self._released:
            if not (self.kind == _RECURSIVE_MUTEX and self._is_mine()):
                if not self._released.wait_for(self._get_value, timeout if block else 0):
                    return False
                self._value -= 1
            self._owner = threading.get_ident()
            self._acquire_count += 1
            return True

    def release(self) -> None:
        with self._released:
            if self.kind == _RECURSIVE_MUTEX and not self._is_mine():
                raise AssertionError("attempt to release recursive lock not owned by thread")
            if self._value >= self.maxvalue:
                raise ValueError("semaphore or lock released too many times")
            self._acquire_count -= 1
            if self.kind != _RECURSIVE_MUTEX or not self._acquire_count:
                self._value += 1
                self._released.notify()

    __enter__ = acquire

    def __exit__(self, *exception: object) -> None:
        self.release()

    def _count(self) -> int:
        return self._acquire_count

    def _is_mine(self) -> bool:
        return self._acquire_count > 0 and self._owner == threading.get_ident()

    def _get_value(self) -> int:
        return self._value

    def _is_zero(self) -> bool:
        return not self._value


class _PrivateArena:
    """Backs `multiprocessing.Value` and `Array` with private memory."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.buffer = mmap.mmap(-1, size, mmap.MAP_PRIVATE)


class Pool(multiprocessing.pool.ThreadPool):
    """Replaces `multiprocessing.pool.Pool`."""

    # The standard library calls this class method by the replaced name, and expects the base class as `cls`.
    _handle_workers = _BasePool._handle_workers  # type: ignore[attr-defined]

    def __init__(
        self,
        processes: int | None = None,
        initializer: Callable[..., object] | None = None,
        initargs: Any = (),
        maxtasksperchild: int | None = None,
        context: Any = None,
    ) -> None:
        if isinstance(self, Pool):  # ThreadPool.__init__ calls this too, through the replaced name
            processes = 1 if processes is None else min(processes, 1)
        _BasePool.__init__(self, processes, initializer, initargs)

    def _setup_queues(self) -> None:
        super()._setup_queues()  # type: ignore[misc]
        self._quick_put = partial(_put_task, self._inqueue)  # type: ignore[attr-defined]


def _put_task(task_queue: Any, task: Any) -> None:
    if task is not None:  # None stops the worker
        job, index, function, arguments, keywords = task
        task = job, index, _bind_copies(function, arguments, keywords), (), {}
    task_queue.put(task)


class ProcessPoolExecutor(ThreadPoolExecutor):
    """Replaces `concurrent.futures.ProcessPoolExecutor`."""

    def __init__(
        self,
        max_workers: int | None = None,
        mp_context: object = None,
        initializer: Callable[..., object] | None = None,
        initargs: Any = (),
        *,
        max_tasks_per_child: int | None = None,
    ) -> None:
        super().__init__(1 if max_workers is None else min(max_workers, 1), initializer=initializer, initargs=initargs)

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        """Queue a call on copies of its arguments."""
        return super().submit(_bind_copies(function, arguments, keywords))


def _bind_copies(function: Callable[..., Any], arguments: Any, keywords: Any) -> Callable[[], Any]:
    """Copy a task and its result, as pickling them between processes would."""
    function, arguments, keywords = copy.deepcopy((function, arguments, keywords))
    return lambda: copy.deepcopy(function(*arguments, **keywords))


def _reject_shared_memory(*arguments: object, **keywords: object) -> NoReturn:
    raise OSError(errno.ENOTSUP, "the sandbox cannot map shared memory; use multiprocessing.Array")


def _reject_process(process: object) -> NoReturn:
    raise OSError(errno.ENOTSUP, "the sandbox cannot start a process; use multiprocessing.Pool or threading.Thread")


def install_process_pools() -> None:
    """Patch the standard library, once, in the fork server."""
    for owner, name, replacement in (
        (_multiprocessing, "SemLock", _LocalSemLock),
        (_posixshmem, "shm_open", _reject_shared_memory),
        (multiprocessing.heap, "Arena", _PrivateArena),
        (multiprocessing.pool, "Pool", Pool),
        (multiprocessing.process.BaseProcess, "start", _reject_process),
        (concurrent.futures, "ProcessPoolExecutor", ProcessPoolExecutor),
        (concurrent.futures.process, "ProcessPoolExecutor", ProcessPoolExecutor),
    ):
        setattr(owner, name, replacement)
