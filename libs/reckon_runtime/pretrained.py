"""Reads a language model and its tokenizer, for the embedded engine and for training."""

from pathlib import Path
from typing import Any, Literal

import torch
import transformers
from huggingface_hub.utils.tqdm import enable_progress_bars
from transformers import AutoModelForCausalLM, AutoTokenizer

from reckon.errors import InvalidRequestError, NotFoundError, ReckonError, UnavailableError


def model_source(name: str) -> str:
    """A training job's --out stands for the model in it."""
    trained = Path(name) / "model"
    return str(trained) if (Path(name) / "training.json").is_file() and trained.is_dir() else name


def read_model(name: str, dtype: torch.dtype | Literal["auto"]) -> tuple[Any, Any]:
    """The tokenizer and the model."""
    # A download shows its progress. Mapping the weights takes no time, and needs no bar.
    transformers.logging.disable_progress_bar()
    enable_progress_bars()
    try:
        tokenizer = AutoTokenizer.from_pretrained(model_source(name), trust_remote_code=False)
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            model_source(name), dtype=dtype, trust_remote_code=False, output_loading_info=True
        )
    except Exception as error:  # the hub, safetensors and transformers each raise kinds of their own
        raise not_fetched(f"cannot load the model {name!r}", error) from None
    model, report = loaded
    if report["missing_keys"]:  # transformers would fill them at random
        raise InvalidRequestError(f"the model {name!r} lacks weights, such as {min(report['missing_keys'])}")
    return tokenizer, model.eval()


def not_fetched(what: str, error: Exception) -> ReckonError:
    kind = UnavailableError if "connect" in first_line(error).lower() else NotFoundError
    return kind(f"{what}: {first_line(error)}")


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
