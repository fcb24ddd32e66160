"""Qwen2.5-Math-PRM on a vLLM pooling server."""

import re
from collections.abc import Sequence

from reckon.errors import UnavailableError, UnsupportedError
from reckon_methods.generation import Usage
from reckon_methods.scoring import Scores
from reckon_prm import qwen
from reckon_runtime.model_server import ModelServer

# The server does the tokenising and cannot be told which text is the user's, so a zero-width space breaks up
# whatever it would take for a special token.
_OPENS_SPECIAL_TOKEN = re.compile(r"<(?=(?:\|\w+\||extra_\d+|/?tool_call|[RSX]|mask|sep)>)")


class VllmPrm:
    def __init__(self, server: ModelServer, name: str) -> None:
        self._server = server
        self._name = name

    async def score(self, question: str, steps: Sequence[str], scored_steps: int = 0) -> Scores:
        prompt = "".join(
            _OPENS_SPECIAL_TOKEN.sub("<\u200b", text) + special for text, special in qwen.layout(question, steps)
        )
        body = {"model": self._name, "input": prompt, "task": "token_classify"}
        where = f"the model server at {self._server.url}"
        reply = await self._server.fetch("/pooling", body)
        with self._server.faults():
            rows = reply["data"][0]["data"]
            if len(rows) != len(steps) or any(len(row) != 2 for row in rows):
                raise UnsupportedError(
                    f"{where} did not give two probabilities for each step; it must serve a Qwen2.5-Math-PRM"
                )
            if not all(0 <= probability <= 1 for row in rows for probability in row):
                raise UnavailableError(f"{where} sent a score that is not a probability")
            usage = Usage(input_tokens=int(reply["usage"]["prompt_tokens"]), calls=1)
            return Scores(tuple(float(right) for _, right in rows[scored_steps:]), usage)
