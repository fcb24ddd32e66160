"""Every setting: from flags, then RECKON_* variables, then a TOML file."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FilePath,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    model_validator,
)

from reckon.channel import Tls
from reckon_runtime.config import load_config, refuse_unknown

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

Port = Annotated[int, Field(ge=0, le=65535)]

# Kubernetes gives each pod such variables for every Service whose name starts with "reckon".
_SERVICE_LINK = re.compile(r"SERVICE_(HOST|PORT)|PORT_\d+_TCP|=tcp://")


def _get_default_artifacts() -> Path:
    """From a working directory that cannot be entered, use a path that reads as empty and cannot be written."""
    return Path("artifacts") if os.path.isdir(os.curdir) else Path(os.devnull, "artifacts")  # noqa: PTH112 (Path.is_dir raises)


class Settings(BaseModel):
    """docs/settings.md explains each one."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        str_strip_whitespace=True,
    )

    server: str | None = None
    host: str = "127.0.0.1"
    port: Port = 50051
    http_port: Port | None = None
    metrics_port: Port | None = None
    health_port: Port | None = None
    otlp_endpoint: Annotated[str, Field(pattern=r"^https?://")] | None = None
    artifacts: Path = Field(default_factory=_get_default_artifacts)
    tasks: Path | None = None
    policy_file: FilePath | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    max_concurrent: PositiveInt = 256
    max_queued: Annotated[int, Field(ge=0)] = 1024
    max_samples: Annotated[int, Field(ge=1, le=128)] = 128
    max_request_tokens: PositiveInt | None = None
    request_timeout: PositiveFloat = 3600
    drain_seconds: Annotated[float, Field(ge=0)] = 30

    token: SecretStr | None = None
    admin_token: SecretStr | None = None
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    tls_client_ca: FilePath | None = None
    tls: bool = False
    tls_ca: FilePath | None = None

    generation_address: str | None = None
    generation_token: SecretStr | None = None
    sandbox_address: str | None = None
    sandbox_token: SecretStr | None = None
    prm_address: str | None = None
    prm_token: SecretStr | None = None
    navigator_address: str | None = None
    navigator_token: SecretStr | None = None
    planner_address: str | None = None
    planner_token: SecretStr | None = None
    trainer_address: str | None = None
    trainer_token: SecretStr | None = None

    model: str | None = None
    base_url: str | None = None
    api_key: SecretStr | None = None
    engine: Literal["auto", "vllm", "chat"] = "auto"
    model_timeout: PositiveFloat = 600
    model_connections: PositiveInt = 256
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")] = "auto"
    precision: Literal["auto", "int8", "bfloat16", "float16", "float32"] = "auto"
    max_batch: PositiveInt = 64
    kv_cache_mb: PositiveInt | None = None
    generation_cache: Path | None = None
    generation_cache_mb: PositiveInt = 2048

    prm: str | None = None
    prm_base_url: str | None = None
    prm_api_key: SecretStr | None = None

    refiner_base_url: str | None = None
    refiner_api_key: SecretStr | None = None
    swap_weights: bool = False
    max_jobs: Annotated[int, Field(ge=0)] = 1
    job_template: str | None = None
    max_upload_mb: PositiveInt = 65_536

    sandbox_workers: PositiveInt | None = None
    sandbox_timeout: Annotated[float, Field(gt=0, le=600)] = 30
    sandbox_memory_mb: PositiveInt = 1024
    sandbox_disk_mb: PositiveInt = 32
    sandbox_output_bytes: Annotated[int, Field(gt=0, le=8 * 2**20)] = 2**20
    sandbox_warm: bool = True
    nsjail: Literal["auto", "required", "off"] = "auto"

    @model_validator(mode="after")
    def _check_credentials(self) -> Self:
        if bool(self.tls_cert) != bool(self.tls_key):
            raise ValueError("tls_cert and tls_key go together")
        if self.tls_client_ca and not self.tls_cert:
            raise ValueError("tls_client_ca needs tls_cert and tls_key")
        if self.admin_token and self.admin_token == self.token:
            raise ValueError("admin_token must differ from token")
        callers = (self.token, self.admin_token)
        inner = (self.generation_token, self.prm_token, self.navigator_token, self.planner_token, self.trainer_token)
        if self.sandbox_token and self.sandbox_token in callers + inner:
            raise ValueError("sandbox_token must differ from every other token, since the sandbox receives it")
        if any(token and token in callers for token in inner):
            raise ValueError("the tokens for inner services must differ from the tokens that callers send")
        return self

    @property
    def task_folder(self) -> Path:
        return self.tasks or self.artifacts / "tasks"

    @property
    def client_tls(self) -> Tls | None:
        """How this process connects to Reckon servers."""
        return Tls(self.tls_ca, self.tls_cert, self.tls_key) if self.tls or self.tls_ca else None


def reveal(secret: SecretStr | None) -> str:
    return secret.get_secret_value().strip() if secret else ""


def load_settings(file: Path | None = None, **flags: Any) -> Settings:
    """A flag that is None was not given. The file defaults to the one that RECKON_SETTINGS names."""
    variables = {
        name: value
        for name, value in os.environ.items()
        if name.startswith("RECKON_") and value and not _SERVICE_LINK.search(f"{name}={value}")
    }
    refuse_unknown(variables, [f"RECKON_{key.upper()}" for key in (*Settings.model_fields, "settings")])
    from_variables = {name.removeprefix("RECKON_").lower(): value for name, value in variables.items()}
    named = from_variables.pop("settings", None)
    path = file or named
    return load_config(Settings, Path(path) if path else None, from_variables, flags)
