"""LoRA adapters: creation, and a faster forward pass than peft's."""

from pathlib import Path
from typing import Any

import peft
from peft.tuners.lora import Linear as LoraLinear
from torch import Tensor, nn

from reckon.errors import InvalidRequestError
from reckon_trainer.thor.config import LearningConfig
from reckon_trainer.thor.inputs import starting_adapter

_ADAPTER_NAME = "default"


class _InPlaceLoraLinear(LoraLinear):
    """Adds the low-rank product in place. peft's layer casts its input to float32 and copies its output twice."""

    def forward(self, x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        down, up, scale = _get_factors(self)
        dtype = self.weight.dtype
        flat_inputs = x.flatten(0, -2).to(dtype)
        outputs: Tensor = self.base_layer(flat_inputs)
        outputs.addmm_(flat_inputs @ down.to(dtype).T, (up * scale).to(dtype).T)
        return outputs.reshape(*x.shape[:-1], outputs.shape[-1])


def add_adapter(model: Any, config: LearningConfig) -> Any:
    """Insert a new adapter, or that of `config.start`, into `model`, and return the peft model that wraps it."""
    if config.start:
        peft_model = _load_adapter(model, config.start)
    else:
        rank = config.lora_rank
        lora_config = peft.LoraConfig(task_type="CAUSAL_LM", r=rank, lora_alpha=2 * rank, target_modules="all-linear")
        peft_model = peft.get_peft_model(model, lora_config)
    for layer in filter(_is_plain_lora, model.modules()):
        # torch.compile would compile each decoder layer separately if `forward` were set on the instance.
        layer.__class__ = _InPlaceLoraLinear
    return peft_model


def _get_factors(layer: Any) -> tuple[Tensor, Tensor, float]:
    return layer.lora_A[_ADAPTER_NAME].weight, layer.lora_B[_ADAPTER_NAME].weight, layer.scaling[_ADAPTER_NAME]


def _is_plain_lora(module: nn.Module) -> bool:
    """Return False for DoRA, a LoRA bias, and layers other than nn.Linear; those keep peft's forward pass."""
    return (
        isinstance(module, LoraLinear)
        and type(module.base_layer) is nn.Linear
        and not module.lora_variant
        and not module.lora_bias[_ADAPTER_NAME]
    )


def _load_adapter(model: Any, start: str) -> Any:
    directory, base_model = starting_adapter(Path(start))
    try:
        peft_model = peft.PeftModel.from_pretrained(model, directory, is_trainable=True, torch_device="cpu")
        expected_keys = peft.get_peft_model_state_dict(peft_model, save_embedding_layers=False).keys()
        if expected_keys != peft.load_peft_weights(str(directory), device="cpu").keys():
            raise ValueError
    except (RuntimeError, ValueError):
        raise InvalidRequestError(f"the adapter in {start} is for {base_model}, and does not fit this model") from None
    return peft_model
