"""The operator's caps on the samples and output tokens of one request."""

from dataclasses import dataclass
from typing import Self

from reckon_methods.strategies import OptionError
from reckon_runtime.settings import Settings


@dataclass(frozen=True)
class RequestLimits:
    max_samples: int = 128
    max_tokens: int | None = None

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        """Read `max_samples` and `max_request_tokens`."""
        return cls(settings.max_samples, settings.max_request_tokens)

    def check_samples(self, option: str, sample_count: int) -> None:
        """Reject a `sample_count` above the cap. `option` is the request field that set it."""
        if sample_count > self.max_samples:
            raise OptionError(option, f"must be at most {self.max_samples}, this server's max_samples")

    def clamp_tokens(self, requested_tokens: int | None) -> int | None:
        """Return the smaller of the request's own budget and the cap, where None is no limit."""
        return min(filter(None, (requested_tokens, self.max_tokens)), default=None)


DEFAULT_LIMITS = RequestLimits()
