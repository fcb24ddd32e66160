"""Normalises the choices of a chat completion: their reasoning fields, content parts and finish reasons."""

from typing import Any

from reckon.errors import UnavailableError, UnsupportedError
from reckon_methods.answers.thinking import THINKING_MARKERS

_COMPLETE_REASONS = {"stop", "stop_sequence", "eos", "eos_token", "end_turn", "complete", "tool_calls", "function_call"}
_TRUNCATED_REASONS = {"length", "model_length", "max_tokens", "model_context_window_exceeded", "repetition"}
_FILTERED_REASONS = {"content_filter", "refusal", "safety", "recitation", "sensitive"}
_LONGEST_MARKER = max(map(len, THINKING_MARKERS))
_ESCAPED_MARKERS = ("<think>", "</think>")


def is_truncated(finish_reason: str) -> bool:
    """Return whether `finish_reason` means that a limit ended the reply. Raise if it means a failure."""
    reason = finish_reason.lower()
    if reason in _FILTERED_REASONS:
        raise UnsupportedError("the model server's content filter stopped the reply")
    if reason not in _COMPLETE_REASONS and reason not in _TRUNCATED_REASONS:
        raise UnavailableError(f"the model server broke off its reply, with finish_reason {finish_reason[:60]!r}")
    return reason in _TRUNCATED_REASONS


def split_delta(delta: dict[str, Any]) -> tuple[str, str]:
    """Return the reasoning and the content of a delta or a whole message."""
    reasoning = delta.get("reasoning") or delta.get("reasoning_content") or ""
    content = delta.get("content") or delta.get("refusal") or ""
    if isinstance(content, list):  # Mistral's typed parts
        thinking_parts = [part for part in content if part.get("type") in ("thinking", "reasoning")]
        reasoning += "".join(_join_text_parts(part.get("thinking") or part.get("text")) for part in thinking_parts)
        content = _join_text_parts(content)
    if not isinstance(reasoning, str) or not isinstance(content, str):
        raise TypeError("a delta's reasoning and content must be text")
    return reasoning, content


def _join_text_parts(parts: Any) -> str:
    if isinstance(parts, list):
        return "".join(part["text"] for part in parts if part.get("type") == "text")
    return str(parts or "")


class ReasoningInliner:
    """Joins a sample's separate reasoning and content into one text, with one leading think section."""

    def __init__(self) -> None:
        self.has_reasoning = False
        self._has_content = False
        self._leading_whitespace = ""
        self._reasoning_tail = ""

    def add_delta(self, reasoning: str, content: str) -> str:
        """Return the text that the delta adds. Reasoning that arrives after content has begun is omitted."""
        if self._has_content:
            return content
        text = ""
        if reasoning:
            text = ("" if self.has_reasoning else "<think>\n") + self._escape_markers(reasoning)
            self.has_reasoning = True
        if not content.strip():
            self._leading_whitespace += content
            return text
        self._has_content = True
        return text + ("\n</think>\n\n" if self.has_reasoning else self._leading_whitespace) + content

    def flush_whitespace(self) -> str:
        """Return the text that is still buffered when a reply ends with no content but whitespace."""
        whitespace, self._leading_whitespace = self._leading_whitespace, ""
        return "" if self.has_reasoning or self._has_content else whitespace

    def _escape_markers(self, reasoning: str) -> str:
        """Insert a zero-width space before a quoted marker's last character, which is always in the current delta."""
        text = self._reasoning_tail + reasoning
        for marker in _ESCAPED_MARKERS:
            text = text.replace(marker, f"{marker[:-1]}\u200b>")
        escaped, self._reasoning_tail = text[len(self._reasoning_tail) :], text[-_LONGEST_MARKER:]
        return escaped
