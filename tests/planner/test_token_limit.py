"""The operator's cap on a request's tokens holds for a plan."""

import pytest
from tests.support.planner import Worker

from reckon.errors import InvalidRequestError


async def test_plan_stops_at_max_request_tokens(deploy):
    client, _ = await deploy(Worker(), names=("planner", "generation"), settings={"max_request_tokens": 12})
    assert (await client.plan("sum", [1, 2])).result == 3
    with pytest.raises(InvalidRequestError, match="more than 12 output tokens"):
        await client.plan("sum", [1, 2] * 32, min_chance=0)
