"""Linear layers that take the next element-wise operation with them."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_TYPICAL_ROWS = 512


class Linear:
    """One or more layers with the same input, side by side."""

    def __init__(self, layers: list[nn.Linear], device: torch.device) -> None:
        self._weight = torch.cat([layer.weight for layer in layers]).to(device)
        has_bias = layers[0].bias is not None
        self._bias = torch.cat([layer.bias for layer in layers]).to(device) if has_bias else None

    def __call__(self, rows: Tensor) -> Tensor:
        return functional.linear(rows, self._weight, self._bias)

    def silu(self, rows: Tensor) -> Tensor:
        return functional.silu(self(rows), inplace=True)

    def times(self, rows: Tensor, other: Tensor) -> Tensor:
        return self(rows).mul_(other)

    def plus(self, rows: Tensor, other: Tensor) -> Tensor:
        return self(rows).add_(other)


class PackedLinear(Linear):
    """oneDNN lays the weights out once, and applies the next operation while the result is in the cache."""

    def __init__(self, layers: list[nn.Linear], device: torch.device) -> None:
        super().__init__(layers, device)
        self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, _TYPICAL_ROWS)

    def __call__(self, rows: Tensor) -> Tensor:
        return self._unary(rows, "none")

    def silu(self, rows: Tensor) -> Tensor:
        return self._unary(rows, "swish")

    def times(self, rows: Tensor, other: Tensor) -> Tensor:
        return self._binary(rows, other, "mul")

    def plus(self, rows: Tensor, other: Tensor) -> Tensor:
        return self._binary(rows, other, "add")

    def _unary(self, rows: Tensor, name: str) -> Tensor:
        result: Tensor = torch.ops.mkldnn._linear_pointwise(rows, self._weight, self._bias, name, [], "")
        return result

    def _binary(self, rows: Tensor, other: Tensor, name: str) -> Tensor:
        result: Tensor = torch.ops.mkldnn._linear_pointwise.binary(rows, other, self._weight, self._bias, name)
        return result


def fastest_linear(device: torch.device, dtype: torch.dtype) -> type[Linear]:
    if device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return Linear
    if not torch.cpu.get_capabilities().get("avx2"):  # packing is tried only on x86
        return Linear
    packs = dtype == torch.float32 or (dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported())
    return PackedLinear if packs else Linear
