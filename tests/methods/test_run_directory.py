import json

import pytest
from pydantic import BaseModel

from reckon_methods.errors import InputError
from reckon_methods.model_identity import ModelIdentity
from reckon_methods.run_directory import RunDirectory
from reckon_methods.storage import check_writable, hash_weights, write_atomically


class Result(BaseModel):
    value: int = 1


def read_tree(path):
    return {str(file.relative_to(path)): file.is_file() and file.read_bytes() for file in path.rglob("*")}


def write_weights(directory, *names, content="ours"):
    with directory.write_directory(directory.path / "model") as draft:
        for name in names:
            (draft / name).write_text(content)


@pytest.fixture
def directory(tmp_path):
    with RunDirectory(tmp_path / "run", "sft").lock() as locked:
        locked.claim({"seed": 0})
        yield locked


@pytest.mark.parametrize("command", ["eval", "tirgen", "sft", "rl", "navigator", "planner"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("checkpoints/checkpoint-500/model.safetensors", "weights"),
        ("checkpoints/0000500/state.json", '{"step": 500, "settings": {}}'),
        ("work/notes.txt", "notes"),
        ("metrics.jsonl", '{"step": 1, "steps": 9, "loss": 2}\n'),
        ("metrics.jsonl", ""),
        ("tensorboard/events.out.tfevents.1", "events"),
        ("data.jsonl", "{}"),
        ("policy.json", "[]"),
        ("ppo-report.json", "not JSON"),
        ("run.json", '{"settings": {}}'),
        ("run.json", "[1]"),
        (".lock", "1234"),
        (".env", "A=1"),
    ],
)
def test_foreign_directory_is_rejected_and_unchanged(tmp_path, command, name, content):
    write_atomically(tmp_path / name, content)
    before = read_tree(tmp_path)
    with pytest.raises(InputError, match=name.partition("/")[0]), RunDirectory(tmp_path, command).lock():
        pass
    assert read_tree(tmp_path) == before


def test_mount_point_with_placeholder_counts_as_empty(tmp_path):
    (tmp_path / "lost+found").mkdir()
    (tmp_path / ".gitkeep").touch()
    with RunDirectory(tmp_path, "eval").lock() as directory:
        directory.claim({"seed": 1})
    assert RunDirectory(tmp_path).settings == {"seed": 1}


def test_second_lock_and_other_command_are_rejected(directory):
    with pytest.raises(InputError, match="another job is working"), RunDirectory(directory.path, "sft").lock():
        pass
    with pytest.raises(InputError, match="output of sft, not of eval"), RunDirectory(directory.path, "eval").lock():
        pass


def test_run_that_wrote_nothing_leaves_no_directory(tmp_path):
    with RunDirectory(tmp_path / "run", "eval").lock():
        assert (tmp_path / "run").is_dir()
    assert not (tmp_path / "run").exists()


def test_settings_are_fixed_by_the_first_result(directory):
    directory.claim({"seed": 1}, {"policy": "a"})
    directory.save("cot/0", Result())
    directory.claim({"seed": 1}, {"prompts": "b"})
    with pytest.raises(InputError, match="seed was 1, and is now 2"):
        directory.claim({"seed": 2})
    with pytest.raises(InputError, match="policy changed"):
        directory.claim({"seed": 1}, {"policy": "c"})
    with pytest.raises(InputError, match="new_key was 5, and is now 6"):
        directory.claim({"seed": 1, "new_key": 6}, defaults={"new_key": 5})
    directory.claim({"seed": 1, "new_key": 5}, defaults={"new_key": 5})


def test_other_weights_are_rejected_once_there_are_results(directory):
    for revision in ("a", "b"):
        directory.register_model("model", ModelIdentity(revision=revision))
        directory.claim({})
    directory.save("cot/0", Result())
    directory.register_model("model", ModelIdentity(revision="c"))
    with pytest.raises(InputError, match="reported 'b', and now reports 'c'"):
        directory.claim({})


def test_invalidated_results_stay_on_disk_but_are_never_used(directory):
    directory.save("cot/0", Result())
    for use in (lambda: directory.invalidate("mixed"), lambda: directory.claim({"seed": 0})):
        with pytest.raises(InputError, match="mixed"):
            use()
    with pytest.raises(InputError, match="mixed"):
        directory.load_all("cot", Result)
    assert json.loads((directory.path / "traces/cot/0.json").read_text()) == {"value": 1}


def test_replacement_drops_own_files_and_keeps_foreign_ones(directory):
    write_weights(directory, "config.json", "stale.safetensors", content="old")
    for name in ("README.md", "quantised/model.gguf", "tokenizer.json"):
        write_atomically(directory.path / "model" / name, "theirs")
    write_weights(directory, "config.json", "tokenizer.json")
    assert read_tree(directory.path / "model") == {
        "config.json": b"ours",
        "tokenizer.json": b"ours",
        "tokenizer.json.1": b"theirs",
        "README.md": b"theirs",
        "quantised": False,
        "quantised/model.gguf": b"theirs",
    }
    (directory.path / "model/stale.safetensors").write_text("theirs")
    directory.remove_directory(directory.path / "model")
    remaining = {entry.name for entry in (directory.path / "model").iterdir()}
    assert remaining == {"tokenizer.json.1", "README.md", "quantised", "stale.safetensors"}


def test_symlinked_subdirectory_stays_a_link(directory, tmp_path):
    write_atomically(tmp_path / "disk/notes.txt", "theirs")
    (directory.path / "model").symlink_to(tmp_path / "disk")
    write_weights(directory, "config.json")
    assert (directory.path / "model").is_symlink()
    assert read_tree(tmp_path / "disk") == {"notes.txt": b"theirs", "config.json": b"ours"}


def test_weights_hash_follows_content_and_not_timestamps(tmp_path):
    hashes = []
    for content in (b"a" * 2**22, b"a" * 2**22, b"a" * 2**21 + b"b" * 2**15 + b"a" * (2**21 - 2**15)):
        (tmp_path / "model.safetensors").write_bytes(content)
        hashes.append(hash_weights(tmp_path))
    assert hashes[0] == hashes[1] != hashes[2]


def test_check_writable_creates_nothing(tmp_path):
    check_writable(tmp_path / "new/deep/trace.json")
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    for path in (tmp_path, tmp_path / "file/trace.json", tmp_path / ("x" * 300)):
        with pytest.raises(InputError):
            check_writable(path)
