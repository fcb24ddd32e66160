import json

import pytest
import torch
from accelerate.state import AcceleratorState
from tests.cli.conftest import launch, reckon  # noqa: F401
from tests.support.tiny import save_tiny_model

from reckon_cli import thor_training
from reckon_runtime.settings import Settings
from reckon_trainer.thor.config import CONFIGS, RlConfig
from reckon_trainer.thor.learner import Learner
from reckon_trainer.thor.losses import Objective
from reckon_trainer.thor.ranks import Ranks
from reckon_trainer.thor.weights import Weights

SETTINGS = {"device": "cpu", "precision": "float32", "sandbox_warm": False, "sandbox_workers": 1, "nsjail": "off"}
VARIABLES = {f"RECKON_{name.upper()}": str(value) for name, value in SETTINGS.items()} | {"OMP_NUM_THREADS": "1"}
requires_cuda = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")]


@pytest.fixture(autouse=True)
def new_accelerator():
    yield
    AcceleratorState._reset_state(reset_partial_state=True)


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("model"))


@pytest.fixture
def learner(model):
    def make(name=model, objective=None, settings=None, **config):
        config, ranks = RlConfig(**{"weights": "full"} | config), Ranks(Settings(**SETTINGS | (settings or {})))
        return Learner(Weights(name, config, ranks), config, objective or Objective(), ranks)

    return make


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def train(tmp_path, capsys):
    """Runs a job in this process, and gives its result."""

    async def run(kind, rows, out="out", settings=None, **config):
        data = write_rows(tmp_path / "rows.jsonl", rows)
        loaded = Settings(**SETTINGS | (settings or {}))
        await thor_training.train(kind, str(data), CONFIGS[kind](**config), tmp_path / out, loaded, as_json=True)
        return json.loads(capsys.readouterr().out)

    return run
