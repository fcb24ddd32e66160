import pytest
from tests.cli.conftest import launch, reckon  # noqa: F401
from tests.support.planner import Worker


@pytest.fixture
def planner(deploy, tmp_path):
    """Starts the planner with an empty folder of tasks, and gives a client and the scripted server."""

    async def start(script=None, **behaviour):
        settings = {"tasks": tmp_path / "tasks"}
        return await deploy(script or Worker(), names=("planner", "generation"), settings=settings, **behaviour)

    return start


@pytest.fixture
def install(tmp_path):
    def write(task, name, text):
        (tmp_path / "tasks" / task).mkdir(parents=True, exist_ok=True)
        (tmp_path / "tasks" / task / name).write_text(text if isinstance(text, str) else text.model_dump_json())

    return write
