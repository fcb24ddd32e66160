"""A PRM in memory. Every call here blocks."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from transformers import MODEL_MAPPING

from reckon.errors import ContextLengthError, InvalidRequestError, ReckonError
from reckon_prm.embedded.backbone import Backbone
from reckon_prm.embedded.checkpoint import Checkpoint, read_checkpoint
from reckon_prm.embedded.families import recognise
from reckon_prm.embedded.formats import Reading
from reckon_prm.embedded.trie import Trie
from reckon_runtime.cores import cores
from reckon_runtime.devices import choose_device, choose_dtype
from reckon_runtime.pretrained import first_line


class RewardModel:
    @torch.no_grad()
    def __init__(self, name: str, device: str, precision: str) -> None:
        place = choose_device(device)
        checkpoint = read_checkpoint(name)
        self.family = recognise(checkpoint)
        self._vocabulary = checkpoint.vocabulary
        # Up to its length, a sliding window is the same as full attention.
        longest = checkpoint.config.max_position_embeddings
        self.context_length = min(longest, getattr(checkpoint.config, "sliding_window", None) or longest)
        self._backbone = Backbone(_body(checkpoint, choose_dtype(precision, place)), place)
        if self.family.plausible and not self.family.plausible(self._sample_state()):
            raise InvalidRequestError(
                f"{name!r} is an ordinary language model, not a PRM: it has {self.family.name}'s layout, "
                "but does not answer a step tag with + or -"
            )

    def prepare(self, question: str, steps: Sequence[str], scored_steps: int) -> Reading:
        ids, scored = self.family.format(self._vocabulary, question, steps)
        if len(ids) > self.context_length:
            raise ContextLengthError(
                f"the question and steps take {len(ids):,} tokens; the PRM reads {self.context_length:,}"
            )
        return Reading(ids, scored[scored_steps:])

    @torch.inference_mode()
    def score(self, readings: Sequence[Reading], wanted: Callable[[], bool]) -> list[tuple[float, ...]]:
        trie = Trie(readings)
        rows = sorted({row for scored in trie.scored for row in scored})
        try:
            with cores().fitted():
                states = self._backbone.read(trie, rows, wanted)
        except torch.OutOfMemoryError:
            raise ReckonError("the PRM's device ran out of memory") from None
        log_odds = self.family.head(states.cpu().float())
        if not log_odds.isfinite().all():
            raise ReckonError("the PRM's output is not a number; try RECKON_PRECISION=float32")
        # In float64, confident steps do not all tie at 1.
        scores = dict(zip(rows, log_odds.double().sigmoid().tolist(), strict=True))
        return [tuple(scores[row] for row in scored) for scored in trie.scored]

    def _sample_state(self) -> torch.Tensor:
        trie = Trie([self.prepare("What is 2 + 3?", ["2 + 3 = 5. The answer is: 5"], 0)])
        return self._backbone.read(trie, trie.scored[0], lambda: True)[0].cpu().float()


def _body(checkpoint: Checkpoint, dtype: torch.dtype) -> Any:
    """The stock model under the head, whatever class the checkpoint names."""
    weights = {name: weight for name, weight in checkpoint.weights.items() if name.startswith("model.")}
    stock: Any = MODEL_MAPPING[type(checkpoint.config)]
    try:
        model, report = stock.from_pretrained(
            None, config=checkpoint.config, state_dict=weights, dtype=dtype, output_loading_info=True
        )
    except RuntimeError as error:
        raise InvalidRequestError(f"cannot load the PRM {checkpoint.name!r}: {first_line(error)}") from None
    if missing := report["missing_keys"]:  # transformers would fill them at random
        raise InvalidRequestError(f"the PRM {checkpoint.name!r} lacks weights, such as {min(missing)}")
    return model
