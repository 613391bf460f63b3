"""A SmolLM2 model from the Hugging Face hub, as the GGUF file that llama.cpp reads."""

import json
import os
from pathlib import Path

import gguf
import numpy as np
import safetensors
from huggingface_hub import hf_hub_download

MODEL = os.environ.get("LOCAL_MODEL", "HuggingFaceTB/SmolLM2-360M-Instruct")
SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
FOLDER = Path(__file__).parents[2] / ".local-model"


def gguf_of(repository):
    """Downloaded and converted once. Tests reach only loopback, so run this module before them."""
    path = FOLDER / f"{repository.rpartition('/')[2]}.gguf"
    if path.exists():
        return path

    def fetched(name):
        return Path(hf_hub_download(repository, name, cache_dir=FOLDER / "hub"))

    config, tokenizer, chat = (
        json.loads(fetched(f"{name}.json").read_bytes())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    writer = gguf.GGUFWriter(path.with_suffix(".partial"), "llama")
    _describe_shape(writer, config)
    _describe_tokens(writer, config, tokenizer, chat["chat_template"])
    _add_weights(writer, config, fetched("model.safetensors"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path.with_suffix(".partial").replace(path)


def _describe_shape(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)


def _describe_tokens(writer, config, tokenizer, chat_template):
    vocabulary = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    kinds = [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat_template)


def _add_weights(writer, config, file):
    """As float32, which a BLAS build multiplies fastest."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in safetensors.deserialize(file.read_bytes()):
        assert tensor["dtype"] == "BF16"  # the upper half of a float32
        bits = np.frombuffer(tensor["data"], np.uint16).astype(np.uint32) << 16
        weights = bits.view(np.float32).reshape(tensor["shape"])
        # llama.cpp rotates neighbouring rows of a head, and the hub's layout its two halves.
        if count := heads.get(name.split(".")[-2]):
            halves = weights.reshape(count, 2, -1, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), weights)


if __name__ == "__main__":
    for name in (SMALLEST, MODEL):
        gguf_of(name)
