"""Learns from a chat server's replies whether its model thinks."""

from dataclasses import dataclass

from reckon_methods.answers.thinking import THINKING_FORMATS, is_thinking, split_thinking

# Ends a truncated reply whose opening marker was in the prompt, so that all of its text counts as thinking.
_REOPENING = " ...\n<think>"


@dataclass
class ThinkingObserver:
    # None until metadata or a reply shows it. Once true, it stays true.
    thinks: bool | None = None
    # The template writes the opening marker and the server has no reasoning parser, so a reply has only the closing.
    opens_in_prompt: bool = False

    def observe_reply(self, text: str, *, is_complete: bool, has_hidden_reasoning: bool) -> None:
        """Learn from a reply to a request that allowed thinking. `is_complete` means that the model ended its turn."""
        has_thinking = split_thinking(text).content != text
        if has_thinking or has_hidden_reasoning:
            self.thinks = True
        elif is_complete and self.thinks is None:
            self.thinks = False
        if has_thinking or is_complete:
            self.opens_in_prompt = has_thinking and not text.lstrip().startswith((*THINKING_FORMATS, "analysis"))

    def get_truncation_suffix(self, text: str) -> str:
        """Return the text that marks a truncated reply as unfinished thinking, if it is that and lacks a marker.

        A leading marker would have to be sent before the reply shows whether it needs one, and could hide an answer.
        """
        needs_marker = self.opens_in_prompt and not is_thinking(text) and split_thinking(text).content == text
        return _REOPENING if needs_marker and text else ""
