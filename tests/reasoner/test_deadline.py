"""A request whose deadline passes returns the best answer that it has."""

import asyncio
import math
from types import SimpleNamespace

import pytest

from reckon_methods.answers import Grader
from reckon_methods.generation import Chunk, Message, ModelInfo, Usage
from reckon_methods.meter import Meter
from reckon_methods.run import Run
from reckon_reasoner import requests
from reckon_reasoner.solver import solve
from reckon_runtime.call import current_call


class StallingDeployment:
    """Its model answers `answer_count` calls, and never ends the others."""

    def __init__(self, grader, answer_count):
        self.generator, self._grader, self._answer_count = self, grader, answer_count
        self.is_stalled = asyncio.Event()

    async def describe(self, model, adapter=""):
        return ModelInfo("stalling", "vllm", token_ids=True)

    async def generate(self, request):
        self._answer_count -= 1
        if self._answer_count < 0:
            self.is_stalled.set()
            await asyncio.sleep(math.inf)
        yield Chunk("2 * 3 = \\boxed{6}", Usage(1, 5, 1), stop_reason="end")

    def run(self, model, options, listener):
        return Run(self, None, None, self, self._grader, model, options, Meter(), listener)

    async def runs_code(self):
        return False

    has_prm = runs_code


@pytest.fixture
def create_deployment():
    with Grader() as grader:
        yield lambda answer_count: StallingDeployment(grader, answer_count)


async def solve_past_deadline(deployment, **fields):
    current_call.set(SimpleNamespace(request_id="test", seconds_left=0.0))
    return await solve(requests.job(fields, [Message("user", "What is 2 * 3?")]), deployment, lambda step: None)


@pytest.mark.parametrize(
    "fields", [{"strategy": "auto", "policy": "prose+brief+brief"}, {"strategy": "vote"}, {"strategy": "best-of"}]
)
async def test_the_best_answer_so_far_is_returned(create_deployment, fields):
    solved = await solve_past_deadline(create_deployment(1), **fields)
    assert (solved.status, solved.attempt.answer, solved.usage.output_tokens) == ("answered", "6", 5)


async def test_a_request_with_no_answer_is_left_to_the_handler(create_deployment):
    deployment = create_deployment(0)
    task = asyncio.ensure_future(solve_past_deadline(deployment, strategy="vote"))
    await deployment.is_stalled.wait()
    for _ in range(20):
        await asyncio.sleep(0)
    assert task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
