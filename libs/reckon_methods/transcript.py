"""A reply in progress, as the ids that were sampled. It is only ever sliced or added to, never tokenised again."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

from reckon_methods.generation import CHARACTERS_PER_TOKEN, Segment

Transcript = tuple[Segment, ...]


def text_of(transcript: Sequence[Segment]) -> str:
    return "".join(segment.text for segment in transcript)


def merged(transcript: Transcript) -> Transcript:
    """The same reply in as few segments as can hold it."""
    runs = groupby(transcript, lambda segment: (segment.sampled, bool(segment.token_ids)))
    return tuple(_joined(list(run), sampled) for (sampled, _), run in runs)


def before(transcript: Transcript, position: int) -> Transcript:
    """The reply up to a character position. The part of a token that is cut in two stays as bare text."""
    kept = []
    for segment in transcript:
        if position <= 0:
            break
        whole = len(segment.text) <= position
        kept.append(segment if whole else Segment(segment.text[:position], sampled=segment.sampled))
        position -= len(segment.text)
    return tuple(kept)


def without_last(transcript: Transcript, tokens: int) -> Transcript:
    """The reply less that many tokens or a little more, so that it ends on a whole character or word."""
    if not any(segment.token_ids for segment in transcript):
        text = text_of(transcript)
        return before(transcript, text.rfind(" ", 0, max(len(text) - tokens * CHARACTERS_PER_TOKEN, 0)))
    kept = list(transcript)
    while kept and (tokens > 0 or not kept[-1].text):
        tokens -= len(kept.pop().token_ids)
    return tuple(kept)


def _joined(run: list[Segment], sampled: bool) -> Segment:
    return Segment(
        text_of(run), tuple(_intern_token_id(token) for segment in run for token in segment.token_ids), sampled
    )


@lru_cache(maxsize=2**18)
def _intern_token_id(token_id: int) -> int:
    """Return one shared object for each id, so that a stored token takes 8 bytes and not 40."""
    return token_id
