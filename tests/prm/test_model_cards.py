"""The scores that the model cards publish. Each test runs only if `hf download NAME` has cached its model.

Skywork's card has an example but no scores.
"""

import ast
import re
from pathlib import Path

import pytest
from huggingface_hub import try_to_load_from_cache
from pytest import approx


def cached(name):
    """The snapshot's folder, and the literals that its card's example assigns."""
    card = try_to_load_from_cache(name, "README.md")
    if not isinstance(card, str) or not any(Path(card).parent.glob("*model-0*")):
        pytest.skip(f"{name} is not in the Hugging Face cache")
    code = "\n".join(re.findall(r"```\w*\n((?:import|from) .*?)```", Path(card).read_text("utf-8"), re.DOTALL))
    literals = {
        ast.unparse(node.targets[0]): ast.literal_eval(node.value)
        for node in ast.parse(code).body
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant | ast.Dict)
    }
    return str(Path(card).parent), literals


async def test_math_shepherd(serve):
    folder, card = cached("peiyi9979/math-shepherd-mistral-7b-prm")
    async with serve(prm=folder) as client:
        for output, last in (("output1", 0.9957), ("output2", 0.0240)):
            result = await client.score(card["question"], card[output].split(" ки")[:-1])
            assert result.scores == approx([0.9955, 0.9958, 0.9983, last], abs=0.01)


async def test_qwen(serve):
    folder, card = cached("Qwen/Qwen2.5-Math-PRM-7B")
    async with serve(prm=folder) as client:
        result = await client.score(card["data"]["query"], card["data"]["response"])
    assert result.scores == approx([1.0, 0.1904, 0.9766, 1.0], abs=0.04)  # the card's are bfloat16
