"""Reads a chat server's reply: one sample or several, streamed or whole."""

from collections.abc import Mapping
from io import StringIO
from typing import Any

from reckon_generation.chat_thinking import ThinkingObserver
from reckon_generation.compat.deltas import ReasoningInliner, is_truncated, split_delta
from reckon_generation.compat.usage import UsageReports
from reckon_methods.generation import (
    CHARACTERS_PER_TOKEN,
    NO_TOKEN_LIMIT,
    Chunk,
    GenerationRequest,
    StopReason,
    Usage,
)
from reckon_runtime.model_server import DONE_EVENT


class Reply:
    """`left` grows as samples lose their readers, with what each reader had been charged by then."""

    def __init__(
        self,
        request: GenerationRequest,
        prompt_characters: int,
        count: int,
        left: Mapping[int, Usage],
        thinking: ThinkingObserver | None = None,
    ) -> None:
        self._request = request
        self._left = left
        self._thinking = thinking or ThinkingObserver()
        prompt_tokens = prompt_characters // CHARACTERS_PER_TOKEN
        self._samples = [_Sample(request, 0 if index else prompt_tokens) for index in range(count)]
        self._usage = UsageReports()

    @property
    def begun(self) -> int:
        return sum(sample.begun for sample in self._samples)

    @property
    def delta_count(self) -> int:
        """A lower bound on the tokens of the first sample."""
        return self._samples[0].delta_count

    @property
    def _wanted(self) -> dict[int, "_Sample"]:
        return {index: sample for index, sample in enumerate(self._samples) if index not in self._left}

    def read(self, events: list[dict[str, Any]]) -> list[tuple[int, Chunk]]:
        """What each sample has gained, with its index."""
        several = len(self._samples) > 1
        for event in events:
            for choice in event.get("choices") or ():
                self._samples[choice.get("index") or 0 if several else 0].read(choice)
            self._usage.add_event(event)
            # A gateway also sends [DONE] after its upstream has failed, but then it has no usage.
            if event is DONE_EVENT and self._usage.get_total(self.begun):
                for sample in self._samples:
                    if sample.begun and not sample.stop_reason:
                        sample.finish({"finish_reason": "stop"})
        return [(index, sample.take()) for index, sample in enumerate(self._samples) if sample.unread]

    def end_at_limit(self) -> None:
        """Truncate the unfinished samples, after the server has reported that hidden reasoning used up max_tokens."""
        self._thinking.thinks = True
        for sample in self._samples:
            if not sample.stop_reason:
                sample.begun, sample.stop_reason = True, "length"
                if self._request.max_tokens < NO_TOKEN_LIMIT:
                    sample.delta_count = self._request.max_tokens

    def runs_to_waste(self) -> bool:
        """Whether all that the server still writes is past a limit, or for a reader that has left."""
        if not all(sample.stop_reason for sample in self._wanted.values()):
            return False
        return any(sample.overran or (sample.begun and not sample.stop_reason) for sample in self._samples)

    def is_whole(self) -> bool:
        return bool(self.begun) and all(sample.stop_reason for sample in self._wanted.values() if sample.begun)

    def get_longest_sequence(self) -> tuple[int, int] | None:
        """Return the server's count of the prompt's tokens, and a lower bound on those of the longest sample."""
        total = self._usage.get_total(self.begun)
        return (total[0], total[1] // self.begun) if total else None

    def endings(self) -> list[tuple[int, Chunk]]:
        """Split the call's usage between its samples, by their own counts or else by length. The sum is exact."""
        ended = {index: sample for index, sample in self._wanted.items() if sample.begun}
        exact = self._usage.get_total(self.begun) if not self.runs_to_waste() else None
        read, written = exact or (self._samples[0].prompt_tokens, sum(each.tokens for each in self._samples))
        mean_count = exact[1] // self.begun if exact else 0
        for paid in self._left.values():
            read, written = read - paid.input_tokens, written - paid.output_tokens
        counts = self._usage.get_choice_counts(self.begun)
        weights = {index: counts.get(index) or sample.tokens + 1 for index, sample in ended.items()}
        weight, endings = sum(weights.values()), []
        for index, sample in ended.items():
            share = max(written, 0) * weights[index] // weight
            sample.correct_stop_reason(counts.get(index, mean_count))
            usage = Usage(max(read, 0), share, 1, not exact)
            endings.append((index, Chunk(self._end_text(sample), usage, stop_reason=sample.stop_reason)))
            read, written, weight = 0, written - share, weight - weights[index]
        return endings

    def _end_text(self, sample: "_Sample") -> str:
        """Update what is known of the model's thinking, and return the last piece of the sample's text."""
        if self._request.skip_thinking:
            return ""
        text = sample.get_text()
        self._thinking.observe_reply(
            text, is_complete=sample.stop_reason == "end", has_hidden_reasoning=self._usage.has_reasoning_tokens
        )
        return self._thinking.get_truncation_suffix(text) if sample.stop_reason == "length" else ""


class _Sample:
    def __init__(self, request: GenerationRequest, prompt_tokens: int) -> None:
        self._request = request
        self._characters = 0
        self._inliner = ReasoningInliner()
        self._taken_text = StringIO()
        self._text = ""
        self._scored: list[dict[str, Any]] = []
        self._alternatives_due = bool(request.alternatives)
        self.prompt_tokens = prompt_tokens
        self.delta_count = 0
        self.begun = self.overran = False
        self.stop_reason: StopReason | None = None

    @property
    def tokens(self) -> int:
        return min(max(self.delta_count, self._characters // CHARACTERS_PER_TOKEN), self._request.max_tokens)

    @property
    def unread(self) -> bool:
        return bool(self._text or self._scored)

    def get_text(self) -> str:
        return self._taken_text.getvalue() + self._text

    def read(self, choice: dict[str, Any]) -> None:
        self.begun = True
        reasoning, content = split_delta(choice.get("delta") or choice.get("message") or {})
        if reasoning or content:
            if self.delta_count == self._request.max_tokens:  # a delta is at least a token: the limit was ignored
                self.overran, self.stop_reason = True, "length"
                return
            if self.stop_reason:
                raise ValueError("text after the end of a sample")
            self.delta_count += 1
            self._characters += len(reasoning) + len(content)
            self._text += self._inliner.add_delta(reasoning, content)
        if logprobs := choice.get("logprobs"):
            self._scored += logprobs.get("content") or ()
        if choice.get("finish_reason") and not self.stop_reason:
            self.finish(choice)

    def take(self) -> Chunk:
        text, scored, self._text, self._scored = self._text, self._scored, "", []
        self._taken_text.write(text)
        likeliest = scored[0].get("top_logprobs") or () if self._alternatives_due and scored else ()
        self._alternatives_due &= not scored
        return Chunk(
            text,
            Usage(self.prompt_tokens, self.tokens, calls=1, estimated=True),
            logprobs=tuple(float(token["logprob"]) for token in scored) if self._request.logprobs else (),
            alternatives={token["token"]: float(token["logprob"]) for token in likeliest},
        )

    def finish(self, choice: dict[str, Any]) -> None:
        """Set the stop reason from the choice's finish reason."""
        self._text += self._inliner.flush_whitespace()
        stop_strings, matched_stop = self._request.stop, choice.get("stop_reason") or choice.get("matched_stop")
        if is_truncated(choice["finish_reason"]):
            self.stop_reason = "length"
        elif matched_stop in stop_strings:  # vLLM and SGLang name it
            self.stop_reason = "stop_string"
            self._text += str(matched_stop)
        elif choice["finish_reason"] == "stop_sequence" and self.get_text().endswith(stop_strings):  # TGI includes it
            self.stop_reason = "stop_string"
        else:
            self.stop_reason = "end_or_stop_string" if stop_strings else "end"

    def correct_stop_reason(self, token_count: int) -> None:
        """Mark the sample as truncated if it has max_tokens tokens, since some servers report that as `stop`."""
        if self.stop_reason != "stop_string" and max(token_count, self.delta_count) >= self._request.max_tokens:
            self.stop_reason = "length"
