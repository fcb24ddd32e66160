"""Where a model runs, and in what precision."""

import torch

from reckon.errors import UnsupportedError


def choose_device(name: str) -> torch.device:
    device = torch.device(name if name != "auto" else "cuda" if torch.cuda.is_available() else "cpu")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise UnsupportedError(f"torch finds no device {name}; set RECKON_DEVICE=auto")
    return device


def choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    if named := {"bfloat16": torch.bfloat16, "float16": torch.float16, "float32": torch.float32}.get(precision):
        return named
    if device.type == "cuda":
        # torch.cuda.is_bf16_supported() also counts emulation, which is all that a T4 (7.5) or a V100 (7.0) has.
        return torch.bfloat16 if torch.cuda.get_device_capability(device) >= (8, 0) else torch.float16
    capabilities = torch.cpu.get_capabilities()
    return torch.bfloat16 if capabilities.get("avx512_bf16") or capabilities.get("bf16") else torch.float32
