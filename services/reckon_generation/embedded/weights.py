"""Switches the model among its sets of weights: quantised or exact, with a LoRA adapter or a training job's own.

New weights are copied into the memory of the old, so CUDA graphs and compiled layers stay valid. Adapters with the same
configuration, such as the versions of one training job, therefore share one set of LoRA layers: a slot.
"""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from reckon.errors import InvalidRequestError
from reckon_generation.adapters import Adapter
from reckon_generation.embedded.loading import LoadedModel
from reckon_runtime.pretrained import read_model

_MAX_LOADED_ADAPTERS = 8


class Weights(NamedTuple):
    adapter: Adapter | None
    quantised: bool


@dataclass(eq=False)
class _LoraSlot:
    name: str
    config: Any
    parameters: list[Tensor]
    adapter: Adapter | None = None
    """The adapter whose weights are in `parameters`."""


class WeightSwitch:
    def __init__(self, loaded: LoadedModel) -> None:
        self._loaded = loaded
        self._peft: Any = None
        self._slots: list[_LoraSlot] = []
        self._num_created_slots = 0
        self._adapters: dict[Adapter, tuple[_LoraSlot, list[Tensor]]] = {}  # the most recently used is last
        self._enabled_slot: str | None = ""  # None after a load, which can leave any layers enabled
        self._checkpoint: Adapter | None = None
        self._is_replaced = False

    def activate(self, weights: Weights) -> str:
        """Make the model compute with `weights`. Return the name of the active LoRA slot, or "" if there is none."""
        adapter, slot_name = weights.adapter, ""
        if self._loaded.quantiser:
            self._loaded.quantiser.enabled = weights.quantised
        if adapter and adapter.full:
            if adapter != self._checkpoint:
                self._load_checkpoint(adapter)
        elif self._is_replaced:
            raise InvalidRequestError("a full checkpoint has replaced this server's own weights; name one")
        elif adapter:
            slot_name = self._fill_slot(adapter).name
        if self._peft and slot_name != self._enabled_slot:
            if slot_name:
                self._peft.enable_adapter_layers()
                self._peft.set_adapter(slot_name)
            else:
                self._peft.disable_adapter_layers()
            self._enabled_slot = slot_name
        return slot_name

    @torch.inference_mode()
    def update_weights(self, checkpoint: Adapter, weights: Iterable[tuple[str, Tensor]]) -> None:
        """Overwrite the named tensors in place. From then on the model is `checkpoint`."""
        tensors = self._get_base_tensors()
        self._is_replaced, self._checkpoint = True, None
        for name, tensor in weights:
            if name not in tensors or tensors[name].shape != tensor.shape:
                raise InvalidRequestError(f"this model has no tensor {name!r} of shape {list(tensor.shape)}")
            tensors[name].copy_(tensor)
        if self._loaded.quantiser:
            self._loaded.quantiser.refresh()
        self._checkpoint = checkpoint

    def _get_base_tensors(self) -> dict[str, Tensor]:
        """Return the model's state as it is named without peft's layers."""
        state = self._loaded.model.state_dict()
        return {name.replace(".base_layer.", "."): tensor for name, tensor in state.items() if ".lora_" not in name}

    def _load_checkpoint(self, checkpoint: Adapter) -> None:
        weights = read_model(str(checkpoint.folder), self._loaded.model.dtype)[1].state_dict()
        shapes = [
            {name: tensor.shape for name, tensor in state.items()} for state in (weights, self._get_base_tensors())
        ]
        if shapes[0] != shapes[1]:
            raise InvalidRequestError(f"the checkpoint {checkpoint.folder.name!r} does not match this model's layers")
        self.update_weights(checkpoint, weights.items())

    def _fill_slot(self, adapter: Adapter) -> _LoraSlot:
        if adapter not in self._adapters:
            self._adapters[adapter] = self._load_adapter(adapter)
        slot, tensors = self._adapters[adapter] = self._adapters.pop(adapter)
        if slot.adapter != adapter:
            torch._foreach_copy_(slot.parameters, tensors)
            slot.adapter = adapter
        if len(self._adapters) > _MAX_LOADED_ADAPTERS:
            del self._adapters[next(iter(self._adapters))]
            for unused in set(self._slots) - {used for used, _ in self._adapters.values()}:
                self._slots.remove(unused)
                self._enabled_slot = None
                self._peft.delete_adapter(unused.name)
        return slot

    def _load_adapter(self, adapter: Adapter) -> tuple[_LoraSlot, list[Tensor]]:
        import peft  # slow to import, and most deployments have no adapter

        model = self._loaded.model
        self._enabled_slot = None
        try:
            config = peft.PeftConfig.from_pretrained(str(adapter.folder))
            if not isinstance(config, peft.LoraConfig) or _changes_base(config):
                raise ValueError("only plain LoRA adapters, which leave the base weights alone, can be served")
            slot = next((slot for slot in self._slots if slot.config == config), None) or self._create_slot(config)
            weights = peft.load_peft_weights(str(adapter.folder), device=str(model.device))
            weights = {key.removeprefix("base_model.model."): tensor for key, tensor in weights.items()}
            slot.adapter = None
            report: Any = peft.set_peft_model_state_dict(model, weights, slot.name)
            if report.unexpected_keys or any(slot.name in key.split(".") for key in report.missing_keys):
                raise ValueError("its weights do not match this model's layers")
        except Exception as error:
            cause = " ".join(str(error).split())[:200]
            raise InvalidRequestError(f"cannot load the adapter {adapter.folder.name!r}: {cause}") from None
        finally:
            model.eval()  # new layers start with dropout on
        slot.adapter = adapter
        return slot, [parameter.clone() for parameter in slot.parameters]

    def _create_slot(self, config: Any) -> _LoraSlot:
        import peft

        self._num_created_slots += 1
        name, model = f"slot{self._num_created_slots}", self._loaded.model
        if self._peft is None:
            self._peft = peft.LoraModel(model, {name: deepcopy(config)}, name)  # peft edits the config that it is given
        else:
            self._peft.peft_config[name] = deepcopy(config)
            self._peft.inject_adapter(model, name)
        parameters = [parameter.data for key, parameter in model.named_parameters() if name in key.split(".")]
        self._slots.append(_LoraSlot(name, config, parameters))
        return self._slots[-1]


def _changes_base(config: Any) -> bool:
    plain_start = config.init_lora_weights in (True, False, "gaussian")
    return not plain_start or config.bias != "none" or bool(config.modules_to_save or config.layer_replication)
