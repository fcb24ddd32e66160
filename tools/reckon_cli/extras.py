"""Which extra brings which modules."""

import re
from importlib.util import find_spec

EXTRAS = {
    "server": (
        "aiohttp",
        "filelock",
        "grpc_health",
        "grpc_reflection",
        "latex2sympy2_extended",
        "math_verify",
        "numpy",
        "prometheus_client",
        "sympy",
        "tenacity",
        "async_lru",
        "tomlkit",
    ),
    "sandbox": ("scipy",),
    "embedded": ("huggingface_hub", "peft", "psutil", "safetensors", "tokenizers", "torch", "transformers"),
    "eval": ("datasets", "jinja2", "markupsafe", "math_core", "matplotlib", "pyarrow", "pygraphviz", "python_calamine"),
    "train": ("accelerate", "gymnasium", "sb3_contrib", "stable_baselines3", "tensorboard"),
    "kubernetes": ("kubernetes",),
    "tracing": ("opentelemetry",),
}
_IN_LOCAL = ("server", "sandbox", "embedded", "eval", "train")


def installed() -> list[str]:
    return [extra for extra, modules in EXTRAS.items() if all(map(find_spec, modules))]


def advice(error: Exception) -> str | None:
    """For a module that is missing here, or in a worker process whose last words the error quotes."""
    if missing := re.search(r"No module named '(\w+)", str(error)):
        for extra, modules in EXTRAS.items():
            if missing[1] in modules:
                everything = ", or reckon-llm[local] for all that one machine needs" * (extra in _IN_LOCAL)
                return f"{missing[1]} is missing; install reckon-llm[{extra}]{everything}"
    return None
