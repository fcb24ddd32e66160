"""Speculative decoding by n-gram lookup in a sequence's own tokens: reasoning repeats its question and its numbers.

While decode is bound by memory bandwidth, a few tokens cost no more than one. A draft token is accepted only if the
sampler then draws that same token, so speculation never changes the output.
"""

_NGRAM_SIZES = (4, 3, 2, 1)


class NgramProposer:
    def __init__(self) -> None:
        self._next_token_ids: dict[tuple[int, ...], int] = {}
        self._num_indexed_tokens = 1

    def propose_tokens(self, token_ids: list[int], max_count: int) -> list[int]:
        """Return up to `max_count` draft tokens. `token_ids` must extend those of the previous call."""
        for end in range(self._num_indexed_tokens, len(token_ids)):
            for size in _NGRAM_SIZES:
                self._next_token_ids[tuple(token_ids[max(end - size, 0) : end])] = token_ids[end]
        self._num_indexed_tokens = len(token_ids)
        suffix = token_ids[-_NGRAM_SIZES[0] :]
        draft_start = len(suffix)
        while len(suffix) - draft_start < max_count:
            matches = (self._next_token_ids.get(tuple(suffix[-size:])) for size in _NGRAM_SIZES)
            next_token_id = next((token_id for token_id in matches if token_id is not None), None)
            if next_token_id is None:
                break
            suffix.append(next_token_id)
        return suffix[draft_start:]
