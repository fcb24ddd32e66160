"""Runs a model's program on one test input, and prints a digest of its output.

This file is sent to the sandbox as text. The expected output stays outside, where `digest_text` and `digest_value`
give the digest to compare with.
"""

import atexit
import base64
import builtins
import contextlib
import hashlib
import io
import json
import lzma
import os
import re
import sys
import threading
import types
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

# Contest sites import these for the solution.
_STAR_IMPORTS = "string re collections heapq bisect copy math itertools functools operator builtins typing"
_IMPORTS = "sys string re collections heapq bisect copy math random itertools functools operator"
_DECIMAL = re.compile(r"-?\d++\.\d++")


def digest_text(output: str) -> str:
    """Digest a program's output, ignoring spacing within lines and trailing zeros in decimals."""
    lines = (" ".join(map(_normalise_token, line.split())) for line in output.strip().split("\n"))
    return hashlib.sha256("\n".join(lines).encode(errors="replace")).hexdigest()


def digest_value(value: object) -> str:
    """Digest a function's result as JSON, so that a tuple equals a list and 2.0 equals 2."""
    normalised = json.loads(json.dumps(value), parse_float=lambda text: _normalise_float(float(text)))
    return hashlib.sha256(json.dumps(normalised, sort_keys=True).encode()).hexdigest()


def _normalise_token(token: str) -> str:
    if not _DECIMAL.fullmatch(token):
        return token
    return token.rstrip("0").rstrip(".") if Decimal(token) else "0"


def _normalise_float(number: float) -> float:
    return int(number) if number.is_integer() else number


def _redirect_standard_streams(test_input: bytes) -> list[IO[Any]]:
    """Point standard input and output at files, and return the streams to flush.

    The sandbox does not let a snippet replace descriptors 0 and 1, so the calls that take them are wrapped.
    """
    Path(".stdin").write_bytes(test_input)
    descriptors = {0: os.open(".stdin", os.O_RDONLY), 1: os.open(".stdout", os.O_WRONLY | os.O_CREAT)}
    standard_files = {0: 0, "/dev/stdin": 0, 1: 1, "/dev/stdout": 1}
    real_open, streams = open, []

    def open_file(file: Any, *arguments: Any, **options: Any) -> Any:
        if file not in standard_files:
            return real_open(file, *arguments, **options)
        streams.append(real_open(os.dup(descriptors[standard_files[file]]), *arguments, **options))
        return streams[-1]

    def wrap(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda descriptor, *arguments: function(descriptors.get(descriptor, descriptor), *arguments)

    vars(builtins)["open"] = vars(io)["open"] = open_file
    vars(os).update(read=wrap(os.read), write=wrap(os.write), fstat=wrap(os.fstat))
    stdin, stdout = open_file(0, encoding="utf-8"), open_file(1, "w", encoding="utf-8")
    vars(sys).update(stdin=stdin, __stdin__=stdin, stdout=stdout, __stdout__=stdout, stderr=io.StringIO())
    return streams


def run_test(code: str, function_name: str, packed_input: str) -> None:
    """Call `function_name` with the input's lines as arguments or, if it is empty, run `code` as a script."""
    test_input = lzma.decompress(base64.b85decode(packed_input))
    write_result = os.write
    streams = _redirect_standard_streams(test_input)
    sys.setrecursionlimit(50_000)
    module = types.ModuleType("solution" if function_name else "__main__")
    sys.modules[module.__name__] = module
    namespace = vars(module)
    exec("".join(f"from {name} import *\n" for name in _STAR_IMPORTS.split()), namespace)
    exec("".join(f"import {name}\n" for name in _IMPORTS.split()), namespace)
    with contextlib.suppress(SystemExit):
        exec(compile(code, "<reply>", "exec"), namespace)
    if function_name:
        owner = namespace["Solution"]() if "Solution" in namespace else module
        arguments = [json.loads(line) for line in test_input.splitlines() if line.strip()]
        digest = digest_value(getattr(owner, function_name)(*arguments))
    else:
        for thread in threading.enumerate():  # deep recursion is often run in a thread with a larger stack
            if thread is not threading.current_thread() and not thread.daemon:
                thread.join()
        atexit._run_exitfuncs()
        for stream in (sys.stdout, *streams):
            if not stream.closed:
                stream.flush()
        digest = digest_text(Path(".stdout").read_text(encoding="utf-8", errors="replace"))
    write_result(1, digest.encode())
