"""A model server for the fairness benchmark, whose behaviour depends on a keyword in the prompt."""

import asyncio
import itertools
import json
import re
import sys

import uvloop
from tests.support.model_server import ScriptedServer

CALL_SECONDS = 0.05
SLOW_CALL_SECONDS = 60
LONG_PROMPT_CHARACTERS = 50_000
LONG_TOKEN_LIST = re.compile(rb"\[[0-9,]{%d,}+\]" % LONG_PROMPT_CHARACTERS)
VERBOSE_TOKENS = 2_000
COUNTER = itertools.count()


def write_reply(call):
    index = next(COUNTER)
    if "TOWER" in call.prompt:  # each differs from the others, and is too large to evaluate
        return f"It is \\boxed{{{index % 7 + 3}^{{3^{{{index + 30}}}}}}}."
    if "VERBOSE" in call.prompt:
        return " ".join(f"w{number}" for number in range(VERBOSE_TOKENS)) + " \\boxed{42}"
    if "SYMBOLIC" in call.prompt:  # equal within a vote, and never in the grader's cache
        return f"It is \\boxed{{\\frac{{{index + 2}(x+1)}}{{{index + 2}}}}}."
    return "It is \\boxed{42}."


class SlowServer(ScriptedServer):
    """A long prompt gets token ids of a realistic size, and is then replaced so that it costs this server little."""

    def encode(self, text):
        if len(text) > LONG_PROMPT_CHARACTERS:
            return [1000 + index % 100_000 for index in range(len(text.encode()) // 4)]
        return super().encode(text)

    async def _body(self, request):
        body = json.loads(LONG_TOKEN_LIST.sub(b"[]", await request.read()))
        if request.content_length > LONG_PROMPT_CHARACTERS:
            body |= {"prompt": self.encode("LONG"), "messages": [{"role": "user", "content": "LONG"}]}
        return body

    async def _stream(self, request, call, events):
        await asyncio.sleep(SLOW_CALL_SECONDS if "SLOW" in call.prompt else CALL_SECONDS)
        return await super()._stream(request, call, events)


async def main(flavour):
    async with SlowServer(write_reply, flavour=flavour, context_length=2_000_000).running() as server:
        print(json.dumps({"base_url": server.url}), flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(main(sys.argv[1]))
