import json

import pytest
import pytest_asyncio

from reckon_methods.datasets import DataError, load_examples
from reckon_sandbox.pool import Limits, SandboxPool


@pytest.fixture
def write(tmp_path):
    """Saves bytes, text, or a list of rows as JSON Lines, and returns the path."""

    def save(content, name="data.jsonl"):
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / name)

    return save


@pytest.fixture
def refusal():
    """The message of the DataError that a source gets, which must be one line that starts with its name."""

    def message(source, *arguments, load=load_examples):
        with pytest.raises(DataError) as caught:
            load(source, *arguments)
        assert str(caught.value).startswith(source)
        assert "\n" not in str(caught.value)
        return str(caught.value).removeprefix(source)

    return message


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def sandbox():
    async with SandboxPool(workers=1, limits=Limits(), nsjail="off", warm=False) as pool:
        yield pool
