"""The processes of one job. The first leads: it prepares each step, and the others follow."""

import os
from datetime import timedelta
from typing import TypeVar

import torch
from accelerate import Accelerator
from pydantic import TypeAdapter
from torch import Tensor, distributed

from reckon_runtime.devices import choose_device, choose_dtype
from reckon_runtime.settings import Settings

_T = TypeVar("_T")
_LONGEST_WAIT = timedelta(days=1)


def choose_training_dtype(precision: str, device: torch.device) -> torch.dtype:
    """Return bfloat16 or float32. A GPU without native bfloat16 gets float32, since float16 needs loss scaling."""
    return torch.bfloat16 if choose_dtype(precision, device) == torch.bfloat16 else torch.float32


class Ranks:
    def __init__(self, settings: Settings) -> None:
        device = choose_device(settings.device)
        self.dtype = choose_training_dtype(settings.precision, device)
        self.accelerator = Accelerator(cpu=device.type == "cpu")
        self.count: int = self.accelerator.num_processes
        self.number: int = self.accelerator.process_index
        self.leads = self.number == 0
        self.device: torch.device = device
        if self.count > 1:
            self.device = torch.device(device.type, int(os.environ["LOCAL_RANK"])) if device.type == "cuda" else device
            # Followers wait here while the leader samples or writes, for longer than a collective on a GPU may take.
            self._patient = distributed.new_group(backend="gloo", timeout=_LONGEST_WAIT)

    def share(self, value: _T, kind: TypeAdapter[_T]) -> _T:
        """The leader's value. It travels as JSON, since torch's own way is a pickle."""
        if self.count == 1:
            return value
        sent = bytearray(kind.dump_json(value))
        size = torch.tensor(len(sent))
        distributed.broadcast(size, 0, self._patient)
        data = sent if self.leads else bytearray(int(size))
        distributed.broadcast(torch.frombuffer(data, dtype=torch.uint8), 0, self._patient)
        return kind.validate_json(data)

    def total(self, figures: Tensor) -> list[float]:
        return list(self.accelerator.reduce(figures, "sum").tolist())

    def close(self) -> None:
        self.wait()
        self.accelerator.state.destroy_process_group()

    def wait(self) -> None:
        if self.count > 1:
            distributed.barrier(self._patient)
