"""Converts the small test model to GGUF, for llama.cpp and Ollama. It handles SmolLM2's architecture only."""

import json
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import snapshot_download
from safetensors.torch import load_file
from tests.support.generation import SMALL_MODEL


def write_gguf(path):
    directory = Path(snapshot_download(SMALL_MODEL, allow_patterns=["*.json", "merges.txt", "model.safetensors"]))
    config = json.loads((directory / "config.json").read_text())
    writer = gguf.GGUFWriter(path, "llama")
    _add_hyperparameters(writer, config)
    _add_vocabulary(writer, directory)
    _add_tensors(writer, config, load_file(directory / "model.safetensors"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_hyperparameters(writer, config):
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_vocabulary(writer, directory):
    tokenizer = json.loads((directory / "tokenizer.json").read_text())
    token_ids = tokenizer["model"]["vocab"]
    special_tokens = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(token_ids, key=token_ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType["CONTROL" if token in special_tokens else "NORMAL"] for token in tokens])
    gguf.SpecialVocab(directory, load_merges=True).add_to_gguf(writer)


def _add_tensors(writer, config, tensors):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, tensor in tensors.items():
        weight = tensor.float().numpy()
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # transformers' RoPE pairs dimension i of a head with i + head_size / 2; llama.cpp's pairs neighbours.
            weight = weight.reshape(-1, 2, head_size // 2, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
        dtype = np.float16 if weight.ndim == 2 else np.float32
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), weight.astype(dtype))
