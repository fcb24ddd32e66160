"""Collects the token counts in a chat completion stream."""

from typing import Any


class UsageReports:
    """Most servers report usage once for the whole call, and some as a running total in every event.

    llama.cpp reports it once for each choice of `n`, after that choice's finish reason.
    """

    def __init__(self) -> None:
        self._prompt_tokens = 0
        self._completion_counts: list[int] = []
        self._finished_indices: list[int] = []
        self._has_running_total = False
        self.has_reasoning_tokens = False

    def add_event(self, event: dict[str, Any]) -> None:
        """Record the event's finished choices and its usage."""
        choices = event.get("choices") or ()
        finished = [choice.get("index") or 0 for choice in choices if choice.get("finish_reason")]
        self._finished_indices += finished
        usage = event.get("usage")
        if not usage or not usage.get("prompt_tokens") or usage.get("completion_tokens") is None:
            return
        self._has_running_total |= bool(choices) and not finished
        if self._has_running_total:
            self._completion_counts.clear()
        self._prompt_tokens = int(usage["prompt_tokens"])
        self._completion_counts.append(_count_completion_tokens(usage))
        self.has_reasoning_tokens |= bool(_count_reasoning_tokens(usage))

    def get_choice_counts(self, choice_count: int) -> dict[int, int]:
        """Return the completion tokens by choice index, or nothing if the server counted only the whole call."""
        if not len(self._completion_counts) == len(self._finished_indices) == choice_count:
            return {}
        return dict(zip(self._finished_indices, self._completion_counts, strict=True))

    def get_total(self, choice_count: int) -> tuple[int, int] | None:
        """Return the call's prompt and completion tokens. The prompt counts once, cached tokens included."""
        if not self._completion_counts:
            return None
        return self._prompt_tokens, sum(self.get_choice_counts(choice_count).values()) or self._completion_counts[-1]


def _count_reasoning_tokens(usage: dict[str, Any]) -> int:
    return int((usage.get("completion_tokens_details") or usage).get("reasoning_tokens") or 0)


def _count_completion_tokens(usage: dict[str, Any]) -> int:
    """Include the reasoning tokens that some hosted APIs leave out of `completion_tokens` but not of the total."""
    return max(int(usage["completion_tokens"]), int(usage.get("total_tokens") or 0) - int(usage["prompt_tokens"]))
