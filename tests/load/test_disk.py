import subprocess
import sys
from pathlib import Path

import pytest

from reckon.errors import ReckonError
from reckon_cli.viewer import sources
from reckon_methods.errors import InputError
from reckon_methods.graphs.files import read_policy, read_table
from reckon_methods.graphs.tasks.built_in import BUILT_IN
from reckon_methods.navigation.policy_file import PolicyFile
from reckon_methods.promotions import Promotions
from reckon_methods.run_directory import RunDirectory
from reckon_trainer.jobs.store import JobStore
from reckon_trainer.thor.folder import load_state

ROOT = Path(__file__).parents[2]
SUM, JOB = BUILT_IN["sum"], "0" * 12
# Where each stored sample lies, and what opens it there.
READERS = {
    "run": ("run.json", lambda file: RunDirectory(file.parent).settings),
    "trace": ("trace.json", sources.load),
    "planner-trace": ("trace.json", sources.load),
    "navigator-policy": ("policy.json", lambda file: PolicyFile.read(file, file.name)),
    "planner-table": ("table.json", lambda file: read_table(file.read_text(), file.name, SUM, "default")),
    "planner-policy": ("ppo.json", lambda file: read_policy(file.read_text(), file.name, SUM)),
    "promotions": ("name@promoted.json", lambda file: Promotions(file.parent).served("name")),
    "job": (f"jobs/{JOB}/job.json", lambda file: JobStore(file.parents[2], 1).get(JOB)),
    "checkpoint-state": ("checkpoints/0000001/state.json", lambda file: load_state(RunDirectory(file.parents[2]), {})),
}


@pytest.mark.parametrize("fault", ["kill", "full"])
def test_an_interrupted_write_loses_nothing_that_was_finished(fault, tmp_path):
    command = [sys.executable, "-m", "tests.support.interrupted_writes", fault, tmp_path]
    ran = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr


@pytest.mark.parametrize("name", READERS)
def test_a_truncated_file_is_refused_by_name_and_left_as_it_is(name, tmp_path):
    whole, (place, read) = (ROOT / "tests" / "fixtures" / f"{name}-1.json").read_bytes().strip(), READERS[name]
    file = tmp_path / place
    file.parent.mkdir(parents=True, exist_ok=True)
    for length in (0, 1, len(whole) // 3, len(whole) - 1):
        file.write_bytes(whole[:length])
        with pytest.raises((InputError, ReckonError), match=file.name):
            read(file)
        assert file.read_bytes() == whole[:length]
