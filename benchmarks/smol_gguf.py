"""Write SmolLM2-135M-Instruct as a file for llama.cpp, whose own converter needs PyTorch.

python benchmarks/smol_gguf.py smol.gguf
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (It lets NumPy hold the weights' bfloat16.)
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def _json(name: str) -> Any:
    return json.loads(Path(hf_hub_download(_MODEL, name)).read_bytes())


def main(path: str) -> None:
    """Write the sizes, the tokenizer with its chat template, and the weights."""
    config, tokenizer = _json("config.json"), _json("tokenizer.json")
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    ids, special = tokenizer["model"]["vocab"], {t["content"] for t in tokenizer["added_tokens"]}
    tokens, kinds = sorted(ids, key=ids.get), gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [kinds.CONTROL if token in special else kinds.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(_json("tokenizer_config.json")["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    half_head = config["hidden_size"] // config["num_attention_heads"] // 2
    for name, weights in load_file(hf_hub_download(_MODEL, "model.safetensors")).items():
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbouring features.
            weights = (
                weights.reshape(-1, 2, half_head, weights.shape[1])
                .swapaxes(1, 2)
                .reshape(weights.shape)
            )
        kind = "float32" if weights.ndim == 1 else "float16"
        writer.add_tensor(str(names.get_name(name, (".weight",))), weights.astype(kind))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(sys.argv[1])
