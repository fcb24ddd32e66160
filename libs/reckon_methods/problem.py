"""The question, and what goes with it into a prompt."""

from dataclasses import dataclass
from functools import lru_cache

from reckon_methods.generation import Message

MOST_EXAMPLES = 64
_MIN_CACHED_CHARACTERS = 20_000


@dataclass(frozen=True, slots=True)
class WorkedExample:
    question: str
    solution: str


@dataclass(frozen=True, slots=True)
class Problem:
    question: str
    history: tuple[Message, ...] = ()
    examples: tuple[WorkedExample, ...] = ()

    def prompt(self, template: str) -> tuple[Message, ...]:
        """System messages, examples, earlier turns, then the question. `template` has a {question} field."""
        length = len(self.question) + sum(len(example.question) for example in self.examples)
        return (
            _build_shared_prompt(self, template) if length >= _MIN_CACHED_CHARACTERS else self._build_prompt(template)
        )

    def _build_prompt(self, template: str) -> tuple[Message, ...]:
        system = tuple(message for message in self.history if message.role == "system")
        turns = tuple(message for message in self.history if message.role != "system")
        shots = tuple(
            message
            for example in self.examples
            for message in (
                Message("user", template.format(question=example.question)),
                Message("assistant", example.solution),
            )
        )
        return (*system, *shots, *turns, Message("user", template.format(question=self.question)))


# The samples of a long question share one copy of its prompt. Short prompts bypass the cache, so they evict nothing.
_build_shared_prompt = lru_cache(maxsize=8)(Problem._build_prompt)
