"""Each rank saves its rows of the weights and the optimiser state, and its random state, in one safetensors file."""

from contextlib import nullcontext
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from reckon.errors import InvalidRequestError
from reckon_methods.run_directory import RunDirectory, get_draft_path
from reckon_trainer.thor.folder import STATE, State, get_checkpoint_path, remove_earlier_checkpoints
from reckon_trainer.thor.learner import Learner
from reckon_trainer.thor.ranks import Ranks
from reckon_trainer.thor.tensors import copy_local_shard, get_local_shard

_MOMENTS = ("exp_avg", "exp_avg_sq")


def save(learner: Learner, state: State, directory: RunDirectory, ranks: Ranks) -> None:
    tensors = {"random/cpu": torch.get_rng_state()}
    if ranks.device.type == "cuda":
        tensors["random/cuda"] = torch.cuda.get_rng_state(ranks.device)
    for name, weight in learner.weights.trained.items():
        for part, tensor in {"weight": weight, **learner.optimiser.state.get(weight, {})}.items():
            tensors[f"{part}/{name}"] = get_local_shard(tensor).contiguous()
    checkpoint = get_checkpoint_path(directory, state.step)
    with directory.write_directory(checkpoint) if ranks.leads else nullcontext(get_draft_path(checkpoint)) as draft:
        ranks.wait()
        save_file(tensors, _get_shard_path(draft, ranks.number))
        if ranks.leads:
            (draft / STATE).write_text(state.model_dump_json(indent=2), encoding="utf-8")
        ranks.wait()
    if ranks.leads:
        remove_earlier_checkpoints(directory, state.step)


def restore(learner: Learner, checkpoint: Path, ranks: Ranks) -> None:
    """Load this rank's rows from `checkpoint`, which any number of ranks may have saved."""
    try:
        saved_world_size = max(len(list(checkpoint.glob("rank-*.safetensors"))), 1)
        shards = [load_file(_get_shard_path(checkpoint, rank)) for rank in range(saved_world_size)]  # memory-mapped
        for name, parameter in learner.weights.trained.items():
            tensors: dict[str, Tensor] = {"weight": parameter}
            if f"step/{name}" in shards[0]:
                moments = {moment: torch.empty_like(parameter) for moment in _MOMENTS}
                step = shards[0][f"step/{name}"].to(ranks.device, copy=True)
                learner.optimiser.state[parameter] = {"step": step, **moments}
                tensors |= moments
            for prefix, tensor in tensors.items():
                copy_local_shard(tensor, [shard[f"{prefix}/{name}"] for shard in shards])
        random_state = shards[ranks.number % saved_world_size]
        torch.set_rng_state(random_state["random/cpu"])
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        cause = f"it has no tensor {error}" if isinstance(error, KeyError) else error
        raise InvalidRequestError(f"the checkpoint {checkpoint} is damaged: {cause}") from None
    if ranks.device.type == "cuda" and "random/cuda" in random_state:
        torch.cuda.set_rng_state(random_state["random/cuda"], ranks.device)


def _get_shard_path(checkpoint: Path, rank: int) -> Path:
    return checkpoint / f"rank-{rank}.safetensors"
