"""Detects a reply that repeats one phrase without end."""

import re

_WINDOW_CHARACTERS = 1500
_CHECK_INTERVAL_CHARACTERS = 256
# A 100 by 100 zero matrix has about 30,000 characters.
_MAX_DATA_CHARACTERS = 32_768
# Not a LaTeX command, a tag's name, a quoted string or a literal.
_PROSE_WORD = re.compile(r"(?<![\\\w<\"'/])(?!(?:true|false|none|null|nan|inf)\b)[^\W\d_]{2,}", re.IGNORECASE)


class RepetitionDetector:
    """Reads a reply as it streams. Data, and a phrase from the question, may repeat for much longer than prose."""

    def __init__(self, question: str) -> None:
        self._question = question
        self._window = ""
        self._unchecked_characters = self._repeated_characters = 0

    def add_text(self, text: str) -> bool:
        """Return whether the reply, extended by `text`, is in a loop."""
        self._window += text
        self._unchecked_characters += len(text)
        if self._unchecked_characters < _CHECK_INTERVAL_CHARACTERS:
            return False
        self._window = window = self._window[-_WINDOW_CHARACTERS:]
        added_characters, self._unchecked_characters = self._unchecked_characters, 0
        period = window.find(window[: _WINDOW_CHARACTERS * 2 // 3], 1)
        if len(window) < _WINDOW_CHARACTERS or period < 0 or window[period:] != window[:-period]:
            self._repeated_characters = 0
            return False
        self._repeated_characters += added_characters
        return self._repeated_characters > _MAX_DATA_CHARACTERS or self._is_unrequested_prose(window, period)

    def _is_unrequested_prose(self, window: str, period: int) -> bool:
        matches = _PROSE_WORD.finditer(window, period)
        words = {match[0].casefold() for match in matches if match.start() < 2 * period and match.end() < len(window)}
        if not words:  # one endless word is a loop; markup and literals are data
            return window.isalpha()
        return not _is_requested(words, self._question)


def _is_requested(words: set[str], question: str) -> bool:
    """Return whether `question` quotes all of `words`, as in: Write "I will be on time" 100 times."""
    quotations = re.findall(r"[\"\u201c`]([^\"\u201d`\n]{1,500})|(?<!\w)'([^'\n]{1,500})", question)
    return any(words <= set(_PROSE_WORD.findall("".join(quotation).casefold())) for quotation in quotations)
