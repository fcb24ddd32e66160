"""The model under training, as a function from a pack to the log-probabilities of its labels."""

import logging
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from reckon.errors import UnsupportedError
from reckon_trainer.thor.attention import ATTENTION, build_tree_attention
from reckon_trainer.thor.logprobs import compute_label_logprobs
from reckon_trainer.thor.packing import Pack, pack
from reckon_trainer.thor.targets import Piece, Target
from reckon_trainer.thor.tensors import copy_to_device

logger = logging.getLogger(__name__)

_CHECK_TEXTS = ("A crate holds 24 jars, so 3 crates hold 72 jars.", "A crate holds 24 jars, and half of them are sold.")
_MAX_LOGPROB_ERROR = {torch.float32: 0.001, torch.bfloat16: 0.08}


class Policy(nn.Module):
    """`forward` is the only entry point to `model`, because FSDP gathers the embeddings and the head around it."""

    def __init__(self, model: Any, device: torch.device, compute_dtype: torch.dtype) -> None:
        super().__init__()
        self.model = model
        self.decoder_layers = [module for module in model.modules() if type(module).__name__ in model._no_split_modules]
        self.shares_prefixes = False
        self._device, self._compute_dtype = device, compute_dtype

    def forward(self, packed: Pack, *, use_model_logits: bool = False) -> Tensor:
        """Return the log-probability of each of `packed.labels`.

        `use_model_logits` takes them from the model's own forward pass, as a reference; `packed` must not branch.
        """
        tokens, positions = (copy_to_device(values, self._device)[None] for values in (packed.tokens, packed.positions))
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._compute_dtype == torch.bfloat16):
            if use_model_logits:
                logits: Tensor = self.model(input_ids=tokens).logits[0]
                return logits.float().log_softmax(-1)[packed.predictors, packed.labels]
            options = {}
            if self.shares_prefixes:
                options["attend"] = build_tree_attention(packed, self._device)
            outputs = self.model.get_decoder()(input_ids=tokens, position_ids=positions, use_cache=False, **options)
            head = self.model.get_output_embeddings()
            return compute_label_logprobs(head, outputs[0][0], packed)

    @torch.no_grad()
    def select_attention(self, tokenizer: Any) -> None:
        """Enable tree attention if it reproduces the model's own log-probabilities on two texts with one prefix."""
        texts = sorted(tuple(tokenizer.encode(text)) for text in _CHECK_TEXTS)
        targets = [Target(Piece(text[:1], text[1:]), 0) for text in texts]
        expected = torch.cat([self(packed, use_model_logits=True) for packed in pack(targets, 0)])

        def matches_reference(branch_tokens: int) -> bool:
            actual = torch.cat([self(packed) for packed in pack(targets, branch_tokens)])
            return bool((actual - expected).abs().mean() < _MAX_LOGPROB_ERROR[self._compute_dtype])

        original_attention = self.model.config._attn_implementation
        try:
            self.shares_prefixes = True
            self.model.set_attn_implementation(ATTENTION)
            if matches_reference(branch_tokens=len(expected)):
                return
        except Exception:  # an unsupported architecture can raise any type of exception
            logger.debug("tree attention failed on this model", exc_info=True)
        self.model.set_attn_implementation(original_attention)
        self.shares_prefixes = False
        if not matches_reference(branch_tokens=0):
            raise UnsupportedError("this model scales or caps its logits, and such models cannot be trained here")
        logger.info("this model does not support tree attention, so it is trained one sequence at a time")

    def enable_gradient_checkpointing(self) -> None:
        """Recompute each decoder layer in the backward pass. FSDP's hooks stay outside the recomputed region."""
        for layer in self.decoder_layers:
            layer.forward = partial(checkpoint, layer.forward, use_reentrant=False, preserve_rng_state=False)
