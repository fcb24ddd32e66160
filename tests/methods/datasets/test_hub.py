"""The Hugging Face path, on a data set folder with the layout of one on the hub."""

import json

import datasets
import pytest

from reckon_methods.datasets import load_examples

CARD = """---
configs:
- config_name: easy
  default: true
  data_files:
  - {split: train, path: first.jsonl}
  - {split: test, path: second.jsonl}
- config_name: hard
  data_files:
  - {split: extra, path: third.jsonl}
---
"""


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)


@pytest.fixture
def folder(tmp_path):
    (root := tmp_path / "sums").mkdir()
    (root / "README.md").write_text(CARD)
    for answer, name in enumerate(["first", "second", "third"], 1):
        (root / f"{name}.jsonl").write_text(json.dumps({"problem": name, "answer": answer}) + "\n")
    return root


@pytest.mark.parametrize(
    ("suffix", "gold"), [("", "2"), (":train", "1"), ("::train", "1"), (":easy:test", "2"), (":hard", "3")]
)
def test_configurations_and_splits(folder, suffix, gold):
    assert [example.gold for example in load_examples(f"hf:{folder}{suffix}")] == [gold]


def test_wrong_names_list_the_right_ones(folder, refusal):
    assert "no split 'dev' among train, test" in refusal(f"hf:{folder}:dev")
    assert "'easy', 'hard'" in refusal(f"hf:{folder}:medium")
    assert "OWNER/NAME" in refusal("hf:")


def test_a_loading_script_is_not_run(folder, refusal):
    (folder / "sums.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    assert "cannot be loaded" in refusal(f"hf:{folder}")
    assert not (folder / "ran").exists()
