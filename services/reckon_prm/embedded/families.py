"""Tells from a checkpoint which PRM it is, and so which input it takes and how its head scores."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor
from torch.nn.functional import linear

from reckon.errors import InvalidRequestError
from reckon_prm import qwen
from reckon_prm.embedded import formats
from reckon_prm.embedded.backbone import MODEL_TYPES
from reckon_prm.embedded.checkpoint import Checkpoint


class Family(NamedTuple):
    name: str
    format: formats.Format
    # From final hidden states to the log-odds that each step is right, in float32.
    head: Callable[[Tensor], Tensor]
    # Whether the final hidden state at a step tag looks like a PRM's, where the files alone cannot tell.
    plausible: Callable[[Tensor], bool] | None = None


def recognise(checkpoint: Checkpoint) -> Family:
    config, tokens = checkpoint.config, checkpoint.vocabulary.ids
    parts = {name.partition(".")[0] for name in checkpoint.weights}
    if hasattr(config, "quantization_config"):
        raise InvalidRequestError(f"the PRM {checkpoint.name!r} is quantised; use its original weights")
    if config.model_type in MODEL_TYPES and config.hidden_act == "silu":
        if "v_head" in parts:
            return _skywork(checkpoint)
        if "score" in parts or qwen.STEP_TAG in tokens:
            return _qwen(checkpoint)
        if formats.SHEPHERD_TAG in tokens:
            return _shepherd(checkpoint)
    raise InvalidRequestError(
        f"{checkpoint.name!r} is not Math-Shepherd, Qwen2.5-Math-PRM or Skywork's PRM, or it lacks its head"
    )


def _qwen(checkpoint: Checkpoint) -> Family:
    width = checkpoint.config.hidden_size
    inner, outer = _layer(checkpoint, "score.0", width), _layer(checkpoint, "score.2", 2)
    _require_tokens(checkpoint, qwen.TURN_START, qwen.TURN_END, qwen.STEP_TAG)
    return Family(
        "Qwen2.5-Math-PRM",
        formats.qwen_format,
        lambda states: linear(linear(states, *inner).relu(), *outer).diff()[:, 0],
    )


def _skywork(checkpoint: Checkpoint) -> Family:
    summary = _layer(checkpoint, "v_head.summary", 1)
    return Family("Skywork-o1-Open-PRM", formats.skywork_format, lambda states: linear(states, *summary)[:, 0])


def _shepherd(checkpoint: Checkpoint) -> Family:
    config, ids = checkpoint.config, checkpoint.vocabulary.ids
    _require_tokens(checkpoint, formats.SHEPHERD_RIGHT, formats.SHEPHERD_WRONG, *formats.SHEPHERD_TAG)
    name = "model.embed_tokens.weight" if config.tie_word_embeddings else "lm_head.weight"
    rows = _weight(checkpoint, name, config.vocab_size, config.hidden_size)
    right, wrong = ids[formats.SHEPHERD_RIGHT], ids[formats.SHEPHERD_WRONG]
    direction = rows[right].float() - rows[wrong].float()
    return Family(
        "Math-Shepherd",
        formats.shepherd_format,
        lambda states: states @ direction,
        lambda state: int((rows.float() @ state).argmax()) in (right, wrong),
    )


def _layer(checkpoint: Checkpoint, name: str, outputs: int) -> tuple[Tensor, Tensor]:
    weight = _weight(checkpoint, f"{name}.weight", outputs, checkpoint.config.hidden_size)
    return weight.float(), _weight(checkpoint, f"{name}.bias", outputs).float()


def _weight(checkpoint: Checkpoint, name: str, *shape: int) -> Tensor:
    weight = checkpoint.weights.get(name)
    if weight is None or weight.shape != shape:
        raise InvalidRequestError(
            f"the PRM {checkpoint.name!r} lacks its head: it has no {name} of shape {list(shape)}"
        )
    return weight


def _require_tokens(checkpoint: Checkpoint, *tokens: str) -> None:
    for token in tokens:
        if token not in checkpoint.vocabulary.ids:
            raise InvalidRequestError(f"the tokenizer of the PRM {checkpoint.name!r} lacks {token!r}")
