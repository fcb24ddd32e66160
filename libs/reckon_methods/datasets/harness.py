"""Loads a model's code and runs a task's tests on it.

This file is sent to the sandbox as text and never imported, so that the code is not even parsed outside.
"""

import __future__

import ast
import contextlib
import io
import re
import sys
import textwrap
import types

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_MOST_REPAIRS = 200


class _Sink(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


def run(pieces: list[str], stub: str, entry_point: str, checks: str) -> None:
    """Returns only if the checks ran to their end."""
    if entry_point:
        pieces = _with_signature(pieces, stub, entry_point)
    statements = [statement for piece in (stub, *pieces) for statement in _parse(piece)]
    defined = {statement.name for statement in statements if isinstance(statement, ast.FunctionDef)}
    tested = defined.intersection(re.findall(r"\w+", checks))
    is_lazy = any("from __future__ import annotations" in piece for piece in (stub, *pieces))
    flags = __future__.annotations.compiler_flag if is_lazy else 0
    # Not named __main__, so a demo behind the usual guard stays out of it.
    module = sys.modules["solution"] = types.ModuleType("solution")
    with contextlib.redirect_stdout(_Sink()), contextlib.redirect_stderr(_Sink()):
        for statement in statements:
            if not _is_demo(statement, tested):
                # Only the checks decide. If they needed this statement, they will fail.
                with contextlib.suppress(BaseException):
                    exec(compile(ast.Module([statement], []), "<reply>", "exec", flags), vars(module))
        exec(compile(checks, "<tests>", "exec"), vars(module))


def _with_signature(pieces: list[str], stub: str, name: str) -> list[str]:
    """Where the reply is only the function's body, puts it under the stub."""
    if any(re.search(rf"^(?:def {name}\b|{name} *=)", piece, re.MULTILINE) for piece in pieces):
        return pieces
    for piece in pieces:
        if re.search(rf"\A\s*def {name}\b", piece):
            return [textwrap.dedent(piece).lstrip()]
        if not re.search(r"\b(?:return|yield)\b", piece):
            continue
        # The body may have kept its indentation, lost all of it, or lost only its first line's.
        for body in (piece, textwrap.indent(piece, "    "), "    " + piece.lstrip()):
            with contextlib.suppress(SyntaxError, ValueError):
                compile(stub + body, "<reply>", "exec")
                return [stub + body]
    return [stub + piece for piece in pieces]


def _parse(code: str) -> list[ast.stmt]:
    """The top-level statements, less those that are not Python: prose, or a demo that was cut off."""
    lines = code.replace("\0", "").split("\n")
    for _ in range(_MOST_REPAIRS):
        try:
            return ast.parse("\n".join(lines)).body
        except SyntaxError as error:
            at = min(error.lineno or 1, len(lines)) - 1
            starts = [index for index, line in enumerate(lines) if line[:1].strip() not in ("", "#")]
            start = max((index for index in starts if index <= at), default=0)
            del lines[start : min((index for index in starts if index > at), default=len(lines))]
    return []


def _is_demo(statement: ast.stmt, tested: set[str]) -> bool:
    """A demo is skipped, because it may run for ever or end the process."""
    if isinstance(statement, _DEFINITIONS):
        return False
    called = {ast.unparse(node.func) for node in ast.walk(statement) if isinstance(node, ast.Call)}
    return not called.isdisjoint({"input", "os._exit", *tested})
