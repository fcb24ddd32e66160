"""Tensor transfers that the learner's modules share."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.distributed.tensor import DTensor


def copy_to_device(values: Sequence[Any] | Tensor, device: torch.device, dtype: torch.dtype = torch.int64) -> Tensor:
    """Copy host `values` to `device`."""
    return torch.as_tensor(values, dtype=dtype).to(device, non_blocking=True)


def get_local_shard(tensor: Tensor) -> Tensor:
    """Return the part of `tensor` that this rank stores, detached. It is all of a tensor that is not sharded."""
    tensor = tensor.detach()
    return tensor.to_local() if isinstance(tensor, DTensor) else tensor


def gather_shards(tensor: Tensor) -> Tensor:
    """Return all of `tensor`, detached. If it is sharded, every rank must make this call."""
    tensor = tensor.detach()
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def copy_local_shard(destination: Tensor, source_shards: Sequence[Tensor]) -> None:
    """Fill this rank's rows of `destination` from `source_shards`, which split the whole tensor along dimension 0.

    No other rows are read, so a memory-mapped source is paged in only where this rank needs it.
    """
    sources = torch.atleast_1d(list(source_shards))
    expected_shape = tuple(destination.shape) or (1,)
    source_shapes = {(sum(map(len, sources)), *source.shape[1:]) for source in sources}
    if source_shapes != {expected_shape}:
        raise ValueError(f"expected a tensor of shape {expected_shape}, and found {min(source_shapes)}")
    local_shard, first_row = torch.atleast_1d(get_local_shard(destination)), 0
    if isinstance(destination, DTensor):  # FSDP splits rows as torch.chunk does
        mesh = destination.device_mesh
        first_row = mesh.get_local_rank() * -(-len(destination) // mesh.size())
    for source in sources:
        rows = source[max(first_row, 0) : max(first_row + len(local_shard), 0)]
        local_shard[max(-first_row, 0) :][: len(rows)].copy_(rows)
        first_row -= len(source)
