"""The entry point: commands, and failures as one line and an exit code."""

import gc
import io
import os
import re
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from itertools import takewhile
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from reckon_cli import event_loop, extras

# Libraries read these when they are first imported.
_DEFAULT_ENVIRONMENT = {
    "GRPC_VERBOSITY": "NONE",
    "GRPC_ENABLE_FORK_SUPPORT": "0",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # torch then asks Linux for huge pages, which spares it a page fault for every 4 kB of a temporary tensor.
    "THP_MEM_ALLOC_ENABLE": "1",
    "TRANSFORMERS_VERBOSITY": "error",
}
_COMMANDS = {
    "solve": "solve:solve",
    "exec": "execute:execute",
    "score": "score:score",
    "grade": "grade:grade",
    "eval": "evaluate:evaluate",
    "plan": "plan:plan",
    "calibrate": "calibrate:calibrate",
    "jobs": "jobs:jobs",
    "artifacts": "artifacts:artifacts",
    "view": "view:view",
    "doctor": "doctor:doctor",
    "serve": "serve:serve",
}
_TRAINING = {
    "navigator": "train_navigator:navigator",
    "planner": "train_planner:planner",
    "tirgen": "train_thor:tirgen",
    "sft": "train_thor:sft",
    "rl": "train_thor:rl",
}


def build_app(words: Sequence[str]) -> App:
    """Imports only the command that `words` call or, where help would list several, those."""
    app = App(
        name="reckon",
        help="Makes an open language model reason better for the tokens it spends.",
        version=lambda: version("reckon-llm"),
        default_parameter=Parameter(negative=()),
        suppress_keyboard_interrupt=False,
        backend=event_loop.run,
    )
    train = App(name="train", help="Train a policy or a model.")
    app.command(train)
    called = list(takewhile(lambda word: not word.startswith("-"), words))
    for parent, commands, path in ((app, _COMMANDS, []), (train, _TRAINING, ["train"])):
        for name, function in commands.items():
            parent.command(f"reckon_cli.commands.{function}", name=name)
            if called == path and "--version" not in words:
                parent[name]  # a command has no description until it is looked up
    return app


def main() -> None:
    # At the usual threshold, collections mostly walk modules, rows and requests that are still in use.
    gc.set_threshold(20_000)
    for name, value in _DEFAULT_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        words = [_as_argument(word) for word in sys.argv[1:]]
        build_app(words)(words, exit_on_error=False, print_error=False)
    except KeyboardInterrupt as interrupt:
        _exit_on_signal(getattr(interrupt, "signal_number", signal.SIGINT))
    except Exception as error:
        from reckon_cli.output import plain

        code, cause = _explain(error)
        print("reckon:", " ".join(plain(cause).split()), file=sys.stderr)
        sys.exit(code)
    finally:
        gc.freeze()  # or the interpreter walks everything once more on its way out


def _exit_on_signal(signal_number: int) -> NoReturn:
    """An ordinary exit would wait for the thread that downloads or loads a model."""
    with suppress(OSError):
        sys.stdout.flush()
    if signal_number != signal.SIGINT:  # a supervisor expects the process to die of its signal
        signal.signal(signal_number, signal.SIG_DFL)
        signal.raise_signal(signal_number)
    os._exit(128 + signal_number)


def _as_argument(word: str) -> str:
    """A question or a step may begin with a minus sign. A space before it keeps the parser from seeing an option."""
    looks_like_option = re.fullmatch(r"-|--|-[A-Za-z]+|--[\w-]+(=.*)?|-[\d.]+", word, re.DOTALL)
    return f" {word}" if word.startswith("-") and not looks_like_option else word


def _explain(error: Exception) -> tuple[int, str]:
    from reckon.errors import InvalidRequestError, ReckonError
    from reckon_methods.errors import InputError

    if isinstance(error, CycloptsError | InvalidRequestError | InputError):
        return 2, str(error)
    if advice := extras.advice(error):
        return 1, advice
    return 1, str(error) if isinstance(error, ReckonError | OSError) else f"{type(error).__name__}: {error}"
