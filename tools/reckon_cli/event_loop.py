"""The event loop that every command runs on, and how a signal ends the command."""

import asyncio
import platform
import signal
import threading
import weakref
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

_OPEN_FILES = 65_536
_REDELIVERY_SECONDS = 0.1
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class SignalInterrupt(KeyboardInterrupt):
    """A signal stopped the command."""

    def __init__(self, signal_number: int) -> None:
        self.signal_number = signal_number


def run(command: Coroutine[Any, Any, Any]) -> Any:
    if platform.system() == "Windows":
        return asyncio.run(_run_until_signal(command))
    import resource

    import uvloop

    # A shell's usual limit of 1,024 is fewer than the callers that the queue admits.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS has a ceiling below its hard limit
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))
    return uvloop.run(_run_until_signal(command))


async def _run_until_signal(command: Coroutine[Any, Any, Any]) -> Any:
    """Unwind the command on a signal, so that it stops its services and removes its temporary directories."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task
    received: list[int] = []

    def create_interrupt(signal_number: int) -> SignalInterrupt:
        """Some libraries have a bare `except`. If one discards the interrupt, the signal is delivered again."""

        def redeliver_signal() -> None:
            received.clear()
            threading.Timer(_REDELIVERY_SECONDS, signal.raise_signal, [signal_number]).start()

        interrupt = SignalInterrupt(signal_number)
        weakref.finalize(interrupt, redeliver_signal)
        return interrupt

    def stop_command(signal_number: int, _frame: object) -> None:
        is_repeated = bool(received)
        received.append(signal_number)
        if is_repeated:
            if signal_number == signal.SIGINT:  # the other two are often sent twice, by a parent and by its group
                raise SignalInterrupt(signal_number)
        elif asyncio.current_task(loop) is task:  # it may compute for minutes before it next awaits
            raise create_interrupt(signal_number)
        else:
            loop.call_soon_threadsafe(task.cancel)

    for signal_number in _STOP_SIGNALS:
        if signal.getsignal(signal_number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(signal_number, stop_command)
    try:
        return await command
    finally:
        if received:
            raise SignalInterrupt(received[0])
