"""The weights under training: loading, sharding over ranks, and export."""

import copy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import peft
import torch
from torch import Tensor, nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard

from reckon_runtime.pretrained import read_model
from reckon_trainer.thor.config import LearningConfig
from reckon_trainer.thor.lora import add_adapter
from reckon_trainer.thor.policy import Policy
from reckon_trainer.thor.ranks import Ranks
from reckon_trainer.thor.tensors import copy_local_shard, gather_shards


class Weights:
    """Trained parameters are float32, and frozen ones are in `ranks.dtype`."""

    def __init__(self, name: str, config: LearningConfig, ranks: Ranks) -> None:
        self._name, self._ranks = name, ranks
        self.is_adapter = config.weights == "lora"
        torch.manual_seed(config.seed)
        # In their stored dtype the weights stay memory-mapped, and nothing is read until it is copied.
        self.tokenizer, model = read_model(name, "auto")
        self.context_length: int | None = getattr(model.config.get_text_config(), "max_position_embeddings", None)
        self._stored_dtype = model.dtype
        self._model = add_adapter(model, config) if self.is_adapter else model
        self._model.eval()  # disables dropout
        self.policy = Policy(model, ranks.device, ranks.dtype)
        if ranks.count > 1:
            self._load_shards()
        else:
            for parameter in self.policy.parameters():
                parameter.data = parameter.data.to(ranks.device).to(self._choose_dtype(parameter))
            self.policy.to(ranks.device)
        self.policy.select_attention(self.tokenizer)
        if config.recompute:
            self.policy.enable_gradient_checkpointing()
        self.trained = {key: value for key, value in self._model.named_parameters() if value.requires_grad}

    # The engine iterates this in inference mode, which DTensor does not support.
    @torch.inference_mode(False)
    def iterate_engine_weights(self) -> Iterator[tuple[str, Tensor]]:
        """Yield each parameter of a full-weight job, one at a time. Every rank must exhaust this."""
        for name, parameter in self.trained.items():
            yield name, gather_shards(parameter)

    def export(self, directory: Path | None) -> None:
        """Save what is trained, in peft's or transformers' format. Every rank calls this; only rank 0 has a path."""
        dtype = torch.float32 if self.is_adapter else self._ranks.dtype
        state = {}
        for name, parameter in self.trained.items():
            gathered = gather_shards(parameter)
            if directory:
                state[name] = gathered.to(dtype).cpu()
        if directory and self.is_adapter:
            self._model.save_pretrained(directory, state_dict=state, save_embedding_layers=False)
            (directory / "README.md").unlink()  # an empty template
        elif directory:
            self._save_full_model(state, directory)

    def merge(self, adapter: Path, directory: Path) -> None:
        """Save the base model with `adapter` merged in float32, since 16 bits would round a small update away."""
        _, base = read_model(self._name, torch.float32)
        peft.PeftModel.from_pretrained(base, adapter, torch_device="cpu").merge_and_unload().save_pretrained(directory)
        self.tokenizer.save_pretrained(directory)

    def _choose_dtype(self, parameter: nn.Parameter) -> torch.dtype:
        if parameter.requires_grad:
            return torch.float32
        return self._ranks.dtype if parameter.dtype == self._stored_dtype else parameter.dtype

    def _load_shards(self) -> None:
        """Shard the model on the meta device, then copy this rank's rows from the memory-mapped weights."""
        policy, ranks = self.policy, self._ranks
        stored_parameters = {name: parameter.data for name, parameter in policy.named_parameters()}
        stored_buffers = dict(policy.named_buffers())
        for parameter in policy.parameters():  # swapped in place, so that tied parameters stay tied
            placeholder = torch.empty(parameter.shape, dtype=self._choose_dtype(parameter), device="meta")
            torch.utils.swap_tensors(parameter, nn.Parameter(placeholder, parameter.requires_grad))
        mesh = init_device_mesh(ranks.device.type, (ranks.count,))
        for module in (*policy.decoder_layers, policy):
            # By default the root would stay gathered after a forward pass that has no backward pass.
            fully_shard(module, mesh=mesh, reshard_after_forward=True)
        policy.to_empty(device=ranks.device)
        for name, parameter in policy.named_parameters():
            copy_local_shard(parameter, [stored_parameters.pop(name)])
        for name, buffer in stored_buffers.items():
            policy.get_buffer(name).copy_(buffer)

    def _save_full_model(self, parameters: dict[str, Tensor], directory: Path) -> None:
        """Save through an unsharded model that is built on the meta device and adopts `parameters`."""
        source: Any = self._model
        with torch.device("meta"):
            model = type(source)._from_config(copy.deepcopy(source.config), attn_implementation="eager")
        buffers = {name: buffer.cpu() for name, buffer in source.named_buffers()}
        # strict=False: `parameters` has one name for a tied weight, and `buffers` includes non-persistent ones.
        model.load_state_dict(parameters | buffers, strict=False, assign=True)
        model.tie_weights()
        model.generation_config = source.generation_config
        model.save_pretrained(directory)
        self.tokenizer.save_pretrained(directory)
