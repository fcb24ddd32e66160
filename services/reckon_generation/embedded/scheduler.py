"""Continuous batching, on torch's thread: at every step new sequences join the batch and finished ones leave it."""

import collections
from collections import deque
from collections.abc import Callable, Hashable
from contextlib import nullcontext

import torch
from prometheus_client import Counter, Gauge

from reckon_generation.embedded.loading import LoadedModel
from reckon_generation.embedded.model_runner import MAX_DECODE_TOKENS, KvState, ScheduledTokens
from reckon_generation.embedded.sampler import SampledToken, SamplingRow, read_sampled_tokens, sample_tokens
from reckon_generation.embedded.sequence import Sequence
from reckon_generation.embedded.weights import Weights, WeightSwitch
from reckon_methods.generation import Chunk
from reckon_runtime.cores import TORCH_THREAD, cores

Outputs = list[tuple[Sequence, Chunk | Exception]]
_Batch = list[tuple[Sequence, ScheduledTokens]]

# A sequence waits for another's prefill if that will add this many tokens to its prefix-cache hit.
_MIN_SHARED_TOKENS = 16
# Prefill attention gathers its sequences' keys and values into one temporary, which this bounds.
_MAX_PREFILL_CONTEXT_TOKENS = 2**17

_PROMPT_TOKENS = Counter("reckon_engine_prompt_tokens", "Prompt tokens, read anew or reused.", ["source"])
_OUTPUT_TOKENS = Counter("reckon_engine_output_tokens", "Tokens written.")
_SAMPLES = Gauge("reckon_engine_samples", "Samples in the embedded engine.", ["state"])
_RUNNING, _WAITING = _SAMPLES.labels("running"), _SAMPLES.labels("waiting")


class Scheduler:
    def __init__(
        self, loaded: LoadedModel, switch: WeightSwitch, max_batch: int, on_outputs: Callable[[Outputs], object]
    ) -> None:
        self._runner = loaded.runner
        self._cache = loaded.runner.cache_manager
        self._switch = switch
        self._is_cpu = loaded.model.device.type == "cpu"
        self._max_batch = max_batch
        self._on_outputs = on_outputs
        self._is_step_queued = False
        self._arrivals: deque[Sequence] = deque()  # the only state that other threads write
        self._waiting: deque[Sequence] = deque()
        self._running: dict[Sequence, KvState] = {}
        self._outputs: Outputs = []

    def submit(self, sequence: Sequence) -> None:
        """Queue a sequence, from any thread."""
        self._arrivals.append(sequence)
        TORCH_THREAD.submit(self._queue_step)

    def drop_all(self) -> None:
        """Forget every sequence, without an output."""
        self._arrivals.clear()
        self._waiting.clear()
        self._running.clear()
        self._outputs.clear()

    def _queue_step(self) -> None:
        """Queue one step at a time, so that other models in this process run between two steps."""
        if not self._is_step_queued and (self._running or self._waiting or self._arrivals):
            self._is_step_queued = True
            TORCH_THREAD.submit(self._run_step)

    @torch.inference_mode()
    def _run_step(self) -> None:
        self._is_step_queued = False
        while self._arrivals:
            self._waiting.append(self._arrivals.popleft())
        try:
            self._remove_finished()  # cancelled since the last step
            with cores().fitted() if self._is_cpu else nullcontext():
                for weights, batch in self._schedule().items():
                    self._execute_batch(weights, batch)
        except Exception as error:  # no caller may be left waiting
            for sequence in (*self._running, *self._waiting):
                self._fail_sequence(sequence, error)
        self._remove_finished()
        _RUNNING.set(len(self._running))
        _WAITING.set(len(self._waiting))
        # On a GPU the outputs wait until the next step is launched. The event loop then holds the GIL while the
        # device computes, not while the device waits for this thread.
        if self._is_cpu or not self._running:
            self._flush_outputs()
        self._queue_step()

    def _schedule(self) -> dict[Weights, _Batch]:
        self._preempt_sequences()
        if self._waiting and len(self._running) < self._max_batch:
            self._admit_sequences()
        num_draft_tokens = MAX_DECODE_TOKENS // max(len(self._running), 1) - 1
        scheduled = [(sequence, self._schedule_tokens(sequence, num_draft_tokens)) for sequence in self._running]
        batches: dict[Weights, _Batch] = {}
        for sequence, entry in sorted(scheduled, key=lambda pair: pair[1].is_prefill):
            batches.setdefault(sequence.weights, []).append((sequence, entry))
        return batches

    def _preempt_sequences(self) -> None:
        """Reserve KV cache for every running sequence, preempting others while it is full."""
        for sequence, state in list(self._running.items()):
            while sequence in self._running and not self._cache.reserve(state, len(sequence.token_ids)):
                self._preempt_sequence()

    def _preempt_sequence(self) -> None:
        """Preempt the newest sequence of the request that runs the most. Its prefill is recomputed later."""
        counts = self._count_running_by_request()
        victim = max(reversed(self._running), key=lambda sequence: counts[sequence.request_id])
        self._cache.free(self._running.pop(victim))
        self._waiting.appendleft(victim)

    def _admit_sequences(self) -> None:
        counts = self._count_running_by_request()
        ranks = {}  # how many sequences of the same request are running or ahead in the queue
        for sequence in self._waiting:
            ranks[sequence] = counts[sequence.request_id]
            counts[sequence.request_id] += 1
        prefilling = [sequence for sequence in self._running if self._count_uncomputed(sequence) > MAX_DECODE_TOKENS]
        for sequence in sorted(ranks, key=ranks.__getitem__):
            if len(self._running) >= self._max_batch or not self._has_prefill_budget(prefilling):
                return
            if any(self._will_compute_prefix(other, sequence) for other in prefilling):
                continue
            while (state := self._cache.allocate(sequence.weights, sequence.token_ids)) is None:
                # A request's first sequence takes the blocks of a request that runs several.
                if ranks[sequence] or len(self._count_running_by_request()) == len(self._running):
                    return
                self._preempt_sequence()
                prefilling = [other for other in prefilling if other in self._running]
            self._waiting.remove(sequence)
            self._running[sequence] = state
            _PROMPT_TOKENS.labels("reused").inc(len(state.token_ids))
            _PROMPT_TOKENS.labels("read").inc(self._count_uncomputed(sequence))
            if self._count_uncomputed(sequence) > MAX_DECODE_TOKENS:
                prefilling.append(sequence)

    def _count_running_by_request(self) -> collections.Counter[Hashable]:
        return collections.Counter(sequence.request_id for sequence in self._running)

    def _count_uncomputed(self, sequence: Sequence) -> int:
        return len(sequence.token_ids) - len(self._running[sequence].token_ids)

    def _has_prefill_budget(self, prefilling: list[Sequence]) -> bool:
        return (
            sum(map(self._count_uncomputed, prefilling)) < self._runner.max_prefill_tokens
            and sum(len(sequence.token_ids) for sequence in prefilling) < _MAX_PREFILL_CONTEXT_TOKENS
        )

    def _will_compute_prefix(self, running: Sequence, waiting: Sequence) -> bool:
        length = len(self._running[running].token_ids) + _MIN_SHARED_TOKENS
        return (
            length <= len(running.token_ids)
            and running.token_ids[:length] == waiting.token_ids[:length]
            and running.weights == waiting.weights
        )

    def _schedule_tokens(self, sequence: Sequence, num_draft_tokens: int) -> ScheduledTokens:
        state, length = self._running[sequence], len(sequence.token_ids)
        token_ids = sequence.token_ids[len(state.token_ids) :]
        if len(token_ids) > self._runner.max_prefill_tokens:
            return ScheduledTokens(state, token_ids[: self._runner.max_prefill_tokens], 0)
        count = min(num_draft_tokens, sequence.max_length - length - 1)
        if count > 0 and self._runner.supports_speculation and self._cache.reserve(state, length + count):
            draft_token_ids = sequence.propose_draft_tokens(count)
            return ScheduledTokens(state, token_ids + draft_token_ids, 1 + len(draft_token_ids))
        return ScheduledTokens(state, token_ids, 1)

    def _execute_batch(self, weights: Weights, batch: _Batch) -> None:
        try:
            lora_slot = self._switch.activate(weights)
            logits = self._runner.execute_model([entry for _, entry in batch], lora_slot)
            rows: list[SamplingRow] = []
            for sequence, entry in batch:
                if entry.num_logits:
                    rows += sequence.get_sampling_rows(_get_draft_tokens(entry))
            packed = sample_tokens(logits, rows) if rows else logits
            self._flush_outputs()
            tokens = read_sampled_tokens(packed, rows) if rows else []
        except Exception as error:
            for sequence, _ in batch:
                self._fail_sequence(sequence, error)
            return
        start = num_accepted = 0
        for sequence, entry in batch:
            num_accepted += self._accept_tokens(sequence, entry, tokens[start : start + entry.num_logits])
            start += entry.num_logits
        _OUTPUT_TOKENS.inc(num_accepted)

    def _accept_tokens(self, sequence: Sequence, entry: ScheduledTokens, tokens: list[SampledToken]) -> int:
        """Append sampled tokens up to the first that differs from its draft token, and return their count."""
        previous_length = len(sequence.token_ids)
        try:
            for token, draft_token_id in zip(tokens, [*_get_draft_tokens(entry), None], strict=False):
                self._outputs.append((sequence, sequence.append_token(token)))
                if token.token_id != draft_token_id or sequence.is_finished:
                    break
        except Exception as error:
            self._fail_sequence(sequence, error)
        entry.state.token_ids += entry.token_ids
        del entry.state.token_ids[len(sequence.token_ids) - 1 :]
        self._cache.cache_prefix(entry.state, include_partial_block=len(entry.token_ids) > entry.num_logits)
        return len(sequence.token_ids) - previous_length

    def _fail_sequence(self, sequence: Sequence, error: Exception) -> None:
        sequence.is_finished = True
        self._outputs.append((sequence, error))

    def _remove_finished(self) -> None:
        for sequence in [sequence for sequence in self._running if sequence.is_finished]:
            self._cache.free(self._running.pop(sequence))
        if self._waiting:
            self._waiting = deque(sequence for sequence in self._waiting if not sequence.is_finished)

    def _flush_outputs(self) -> None:
        if self._outputs:
            outputs, self._outputs = self._outputs, []
            self._on_outputs(outputs)


def _get_draft_tokens(entry: ScheduledTokens) -> list[int]:
    return entry.token_ids[len(entry.token_ids) - entry.num_logits + 1 :]
