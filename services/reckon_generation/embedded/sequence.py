"""One request in progress: its tokens, its text, its sampling state and its stop conditions."""

import math
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass
from random import Random
from typing import Any, TypeAlias

from tokenizers.decoders import DecodeStream

from reckon.errors import UnavailableError
from reckon_generation.embedded.ngram_proposer import NgramProposer
from reckon_generation.embedded.sampler import SampledToken, SamplingRow
from reckon_generation.embedded.weights import Weights
from reckon_methods.fair_share import current_request_id
from reckon_methods.generation import Chunk, GenerationRequest, StopReason, Usage

_ChoiceTrie: TypeAlias = dict[int, "_ChoiceTrie"]


@dataclass(frozen=True)
class Vocabulary:
    tokenizer: Any
    """A `tokenizers.Tokenizer`."""
    end_token_ids: Collection[int]
    hidden_token_ids: Collection[int]
    """Special tokens that are left out of the text."""


class Sequence:
    def __init__(
        self,
        request: GenerationRequest,
        prompt_ids: list[int],
        choices: list[list[int]],
        weights: Weights,
        vocabulary: Vocabulary,
        context_length: int,
        on_output: Callable[[Chunk | Exception], None],
    ) -> None:
        self.token_ids = prompt_ids
        self.weights = weights
        self.max_length = min(len(prompt_ids) + request.max_tokens, context_length)
        self.request_id: Hashable = current_request_id.get()
        self.on_output = on_output
        self.is_finished = False
        """Setting it from any thread cancels the sequence."""
        self._request = request
        self._vocabulary = vocabulary
        self._prompt_length = len(prompt_ids)
        self._proposer = NgramProposer()
        self._choice_root = self._choice_node = _build_choice_trie(choices, vocabulary.end_token_ids)
        self._remaining_picks = request.picks or 1
        self._random = Random(request.seed)
        self._uniforms: list[float] = []  # for the next tokens; a rejected draft position keeps its number
        # Some tokenizers drop the space before a text's first word, so the stream starts within the prompt.
        self._decode_stream = DecodeStream(skip_special_tokens=False)
        for token_id in prompt_ids[-4:]:
            self._detokenize(token_id)
        self._text_suffix = ""

    def propose_draft_tokens(self, max_count: int) -> list[int]:
        """Return up to `max_count` draft tokens, cut before the first that `choices` forbids."""
        draft_token_ids = self._proposer.propose_tokens(self.token_ids, max_count)
        if node := self._choice_node:
            for index, token_id in enumerate(draft_token_ids):
                if token_id not in node:
                    return draft_token_ids[:index]
                node = node[token_id] or self._choice_root
        return draft_token_ids

    def get_sampling_rows(self, draft_token_ids: list[int]) -> list[SamplingRow]:
        """Return the sampler's input for the next token, and for the token after each draft token."""
        while len(self._uniforms) <= len(draft_token_ids):
            self._uniforms.append(self._random.random())
        node = self._choice_node
        num_top_logprobs = self._request.alternatives if len(self.token_ids) == self._prompt_length else 0
        rows = [SamplingRow(self._request, self._uniforms[0], node, num_top_logprobs)]
        for index, token_id in enumerate(draft_token_ids, 1):
            node = node.get(token_id) or self._choice_root
            rows.append(SamplingRow(self._request, self._uniforms[index], node))
        return rows

    def append_token(self, token: SampledToken) -> Chunk:
        """Append a sampled token, update `is_finished`, and return the chunk for the caller."""
        if not math.isfinite(token.max_logit):
            raise UnavailableError("the model's logits are not finite; try RECKON_PRECISION=float32")
        request, token_id = self._request, token.token_id
        del self._uniforms[0]
        self.token_ids.append(token_id)
        if self._choice_root:
            if not self._choice_node[token_id]:
                self._remaining_picks -= 1
            self._choice_node = self._choice_node[token_id] or self._choice_root
        text = "" if token_id in self._vocabulary.end_token_ids else self._detokenize(token_id)
        if stop_reason := self._get_stop_reason(token_id, text):
            self.is_finished = True
        output_length = len(self.token_ids) - self._prompt_length
        decode = self._vocabulary.tokenizer.decode
        return Chunk(
            text=text,
            usage=Usage(self._prompt_length, output_length, calls=1),
            token_ids=(token_id,),
            logprobs=(token.logprob,) if request.logprobs else (),
            # In ascending order, so that the more probable of two tokens with the same text wins.
            alternatives={decode([top_id], False): logprob for top_id, logprob in reversed(token.top_logprobs)},
            stop_reason=stop_reason,
            prompt_token_ids=tuple(self.token_ids[:-1])
            if output_length == 1 and request.return_prompt_token_ids
            else (),
        )

    def _detokenize(self, token_id: int) -> str:
        if token_id in self._vocabulary.hidden_token_ids:
            return ""
        return self._decode_stream.step(self._vocabulary.tokenizer, token_id) or ""

    def _get_stop_reason(self, token_id: int, text: str) -> StopReason | None:
        if token_id in self._vocabulary.end_token_ids or not self._remaining_picks:
            return "end"
        if stops := self._request.stop:
            self._text_suffix = self._text_suffix[-max(map(len, stops)) :] + text
            if any(stop in self._text_suffix for stop in stops):
                return "stop_string"
        return "length" if len(self.token_ids) >= self.max_length else None


def _build_choice_trie(choices: list[list[int]], end_token_ids: Collection[int]) -> _ChoiceTrie:
    """Build a trie whose leaves complete a choice. A choice that is a prefix of another ends with an end token."""
    root: _ChoiceTrie = {}
    for choice in sorted(choices, key=len, reverse=True):
        node = root
        for token_id in choice:
            node = node.setdefault(token_id, {})
        if node or not choice:
            node.update({token_id: {} for token_id in end_token_ids})
    return root
