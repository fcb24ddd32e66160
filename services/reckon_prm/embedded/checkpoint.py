"""Reads a checkpoint's files. No code in it is run, and no pickle gets past torch's weights-only loader."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file
from transformers import AutoConfig, AutoTokenizer

from reckon.errors import InvalidRequestError
from reckon_prm.embedded.formats import Vocabulary
from reckon_runtime.pretrained import first_line, not_fetched

_SAFETENSORS, _PICKLES = "model*.safetensors", "pytorch_model*.bin"


@dataclass(frozen=True)
class Checkpoint:
    name: str
    config: Any
    vocabulary: Vocabulary
    weights: dict[str, torch.Tensor]


def read_checkpoint(name: str) -> Checkpoint:
    # The hub, safetensors, torch and transformers each raise kinds of their own.
    try:
        folder = Path(name).expanduser() if Path(name).expanduser().is_dir() else _download(name)
    except Exception as error:
        raise not_fetched(f"the PRM {name!r} is no folder, and cannot be fetched", error) from None
    try:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        vocabulary = Vocabulary(AutoTokenizer.from_pretrained(folder, trust_remote_code=False))
        return Checkpoint(name, config, vocabulary, _weights(folder))
    except Exception as error:
        raise InvalidRequestError(f"cannot load the PRM {name!r}: {first_line(error)}") from None


def _download(name: str) -> Path:
    """Pickles are fetched only where there are no safetensors."""
    folder = Path(snapshot_download(name, allow_patterns=["*.json", "*.txt", "*.model", _SAFETENSORS]))
    if not any(folder.glob(_SAFETENSORS)):
        snapshot_download(name, allow_patterns=[_PICKLES])
    return folder


def _weights(folder: Path) -> dict[str, torch.Tensor]:
    """Mapped into memory, not read."""
    weights: dict[str, torch.Tensor] = {}
    for file in _shards(folder, _SAFETENSORS) or _shards(folder, _PICKLES):
        if file.suffix == ".safetensors":
            weights |= load_file(file)
            continue
        try:
            weights |= torch.load(file, map_location="cpu", weights_only=True, mmap=True)
        except Exception:  # torch's own message suggests turning the protection off
            raise ValueError(f"{file.name} is damaged, or holds more than weights") from None
    if not weights:
        raise ValueError("it has no weights")
    return weights


def _shards(folder: Path, pattern: str) -> list[Path]:
    whole = folder / pattern.replace("*", "")
    index = whole.with_name(f"{whole.name}.index.json")
    if whole.exists():
        return [whole]
    if index.exists() and any(folder.glob(pattern)):
        return [folder / name for name in sorted(set(json.loads(index.read_bytes())["weight_map"].values()))]
    return []
