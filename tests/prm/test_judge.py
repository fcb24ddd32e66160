import asyncio
import math
import subprocess
import sys
import time
from contextlib import asynccontextmanager

import pytest
from prometheus_client import REGISTRY
from pytest import approx

from reckon.errors import (
    ContextLengthError,
    InvalidRequestError,
    NotFoundError,
    OverloadedError,
    UnavailableError,
    UnsupportedError,
)
from reckon.v1 import generation_pb2
from reckon_generation.service import GenerationServicer
from reckon_methods.generation import Chunk, Usage
from reckon_prm.service import open_services
from reckon_runtime.admission import Admission
from reckon_runtime.call import Call, current_call
from reckon_runtime.clients import RemoteScorer
from reckon_runtime.host import host
from reckon_runtime.service import Service
from reckon_runtime.settings import Settings


def reply(text, probabilities=None, stop_reason="end"):
    alternatives = {token: math.log(each) for token, each in (probabilities or {}).items()}
    return Chunk(text, Usage(10, 2, 1), alternatives=alternatives, stop_reason=stop_reason)


class Generation:
    """Gives the nth reply when asked about step n, once `together` calls are open."""

    def __init__(self, *replies, together=1):
        self.replies = replies
        self.requests = []
        self.barrier = asyncio.Barrier(together)

    async def generate(self, request):
        self.requests.append(request)
        await asyncio.wait_for(self.barrier.wait(), 30)
        answer = self.replies[request.messages[-1].content.count("\nStep ") - 1]
        if isinstance(answer, Exception):
            raise answer
        yield answer

    @asynccontextmanager
    async def open(self, settings, peers):
        peers.generator, descriptor = self, generation_pb2.DESCRIPTOR.services_by_name["GenerationService"]
        yield [Service(descriptor, GenerationServicer(self), Admission("generation", 64, 64))]


async def test_the_judge_is_the_default_and_asks_about_all_steps_at_once(serve):
    generation = Generation(
        reply("Yes", {"Yes": 0.3, " yes": 0.2, "▁YES": 0.1, "No": 0.1, "Ġno": 0.1, "Not": 0.1}),
        reply("No", {"No": 0.9, "The": 0.1}),
        reply("Yes"),
        reply("No", {"Maybe": 1}),
        together=4,
    )
    counted = REGISTRY.get_sample_value("reckon_prm_scores_count", {"prm": "judge"}) or 0
    async with serve({"generation": generation.open}) as client:
        result = await client.score("Why?", ["one", "two", "three", "four"], model="other")
    assert result.scores == approx([0.75, 0, 1, 0])
    assert result.prm == "judge"
    assert (result.usage.input_tokens, result.usage.output_tokens, result.usage.calls) == (40, 8, 4)
    assert REGISTRY.get_sample_value("reckon_prm_scores_count", {"prm": "judge"}) == counted + 4
    assert {
        (each.model, each.choices, each.alternatives, each.skip_thinking, each.temperature, each.max_tokens)
        for each in generation.requests
    } == {("other", ("Yes", "No"), 20, True, 0, 8)}
    prompts = sorted(("".join(m.content for m in each.messages) for each in generation.requests), key=len)
    assert all(prompts[-1].startswith(prompt.rpartition("\n")[0]) for prompt in prompts)
    assert "two" not in prompts[0]


async def test_steps_already_scored_are_read_but_not_judged():
    generation = Generation(reply("Yes"), reply("Yes"), reply("No"))
    async with host({"prm": open_services, "generation": generation.open}, Settings(), public=False) as hosted:
        current_call.set(Call("test", time.monotonic() + 30))
        scorer, steps = RemoteScorer(hosted.peers, "judge", ""), ["one", "two", "three"]
        assert (await scorer.score("Why?", steps, 2)).values == (0,)
        assert (await scorer.score("Why?", steps, 3)).values == ()
        with pytest.raises(InvalidRequestError, match="scored_steps"):
            await scorer.score("Why?", steps, 4)
    [request] = generation.requests
    assert "Step 1: one" in request.messages[-1].content


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (OverloadedError("full"), OverloadedError),
        (ContextLengthError("too long"), ContextLengthError),
        (reply("Yes", stop_reason=None), UnavailableError),
        (reply("Perhaps"), UnavailableError),
        (reply("Yes", {"Yes": math.nan, "No": 0.5}), UnavailableError),
    ],
)
async def test_a_fault_is_never_a_score(serve, fault, error):
    async with serve({"generation": Generation(reply("Yes"), fault).open}) as client:
        with pytest.raises(error):
            await client.score("Why?", ["one", "two"])


@pytest.mark.parametrize(
    ("question", "steps", "prm", "error", "message"),
    [
        ("Why?", [], None, InvalidRequestError, "step"),
        ("Why?", ["a"] * 1001, None, InvalidRequestError, "1,000 steps"),
        ("Why?", ["a", " \n"], None, InvalidRequestError, "step 2 is blank"),
        (" ", ["a"], None, InvalidRequestError, "question is blank"),
        ("Why?", ["a" * 1_000_000], None, InvalidRequestError, "characters"),
        ("Why?", ["a"], "some/model", NotFoundError, "has 'judge'"),
        ("Why?", ["a"], "judge", UnsupportedError, "no generation service"),
    ],
)
async def test_refusals(serve, question, steps, prm, error, message):
    async with serve(prm="judge") as client:
        with pytest.raises(error, match=message):
            await client.score(question, steps, prm=prm)


def test_the_service_imports_no_torch():
    code = "import sys, reckon_prm.service; print({'torch', 'transformers'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
