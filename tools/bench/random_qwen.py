"""Models with Qwen2.5's architectures and random weights, for benchmarks that need no download."""

import json
from collections.abc import Iterable
from itertools import count, islice
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

_FIELDS = ("hidden_size", "intermediate_size", "num_attention_heads", "num_key_value_heads", "vocab_size")
ARCHITECTURES: dict[str, dict[str, Any]] = {
    "1.5b": dict(zip(_FIELDS, (1536, 8960, 12, 2, 151_936), strict=True), tie_word_embeddings=True),
    "7b": dict(zip(_FIELDS, (3584, 18_944, 28, 4, 152_064), strict=True), tie_word_embeddings=False),
}
_SHARED_CONFIG = {"num_hidden_layers": 28, "max_position_embeddings": 4096, "rms_norm_eps": 1e-6}
_END_TOKEN = "<|endoftext|>"
_SPECIAL_TOKENS = ["<|im_start|>", _END_TOKEN]
_CHAT_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|endoftext|>{% endfor %}"
    "<|im_start|>assistant\n\n"
)


def save_random_model(directory: Path, architecture: str, corpus: Iterable[str]) -> None:
    """Save a bfloat16 model of `architecture`, with a tokenizer that has about one token for each word of `corpus`."""
    sizes = _SHARED_CONFIG | ARCHITECTURES[architecture]
    tokenizer = _train_tokenizer(corpus, int(sizes["vocab_size"]))
    config = AutoConfig.for_model("qwen2", **sizes, bos_token_id=None, eos_token_id=tokenizer.eos_token_id)
    torch.manual_seed(0)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(directory)
    tokenizer.save_pretrained(directory)


def _train_tokenizer(corpus: Iterable[str], vocabulary_size: int) -> Any:
    """Train a byte-level BPE, then pad its vocabulary with words so that every id decodes to text."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(initial_alphabet=alphabet, special_tokens=_SPECIAL_TOKENS, show_progress=False)
    tokenizer.train_from_iterator(corpus, trainer)
    trained = json.loads(tokenizer.to_str())["model"]
    vocabulary = trained["vocab"]
    padding_words = islice((f"\u0120w{index}x" for index in count()), vocabulary_size - len(vocabulary))
    vocabulary |= {word: token_id for token_id, word in enumerate(padding_words, len(vocabulary))}
    tokenizer.model = models.BPE(vocabulary, list(map(tuple, trained["merges"])))
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, eos_token=_END_TOKEN, pad_token=_END_TOKEN, chat_template=_CHAT_TEMPLATE
    )
