import pytest
import torch
from tests.support.generation import SMALL_MODEL
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from reckon_generation.engines import open_engine
from reckon_runtime.settings import Settings

_TINY = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "max_position_embeddings": 1024,
    "initializer_range": 0.2,
}


@pytest.fixture(scope="session")
def tokenizer():
    return AutoTokenizer.from_pretrained(SMALL_MODEL)


@pytest.fixture(scope="session")
def tiny(tokenizer, tmp_path_factory):
    """Makes a random model of a real architecture, and gives it and its folder."""
    made = {}

    def make(architecture="llama", **changes):
        key = architecture, str(changes)
        if key not in made:
            torch.manual_seed(0)
            sizes = {name: size for name, size in (_TINY | changes).items() if size is not None}
            config = AutoConfig.for_model(
                architecture, vocab_size=len(tokenizer), eos_token_id=2, pad_token_id=2, **sizes
            )
            model = AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()
            folder = tmp_path_factory.mktemp(architecture)
            model.save_pretrained(folder)
            tokenizer.save_pretrained(folder)
            made[key] = model, str(folder)
        return made[key]

    return make


@pytest.fixture
def embedded(stack):
    async def start(model, **settings):
        settings = {"model": model, "precision": "float32", "device": "cpu", "kv_cache_mb": 64} | settings
        return await stack.enter_async_context(open_engine(Settings(**settings)))

    return start
