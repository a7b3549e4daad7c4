"""Downloads a Granite 4.0 model from the model hub, and writes it as GGUF at Q8_0.

conda-forge's llama.cpp comes with no converter, and llama.cpp's own needs torch.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import snapshot_download
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, LocalEntryNotFoundError
from numpy.typing import NDArray

Config = dict[str, Any]
Tensor = NDArray[np.float32]

ARCHITECTURE = gguf.MODEL_ARCH.GRANITE
QUANTIZATION = gguf.GGMLQuantizationType.Q8_0
USE_A_FILE = "Set REAL_MODEL to the path of a GGUF file instead."


def download(name: str, folder: Path, *patterns: str) -> None:
    try:
        snapshot_download(name, local_dir=folder, allow_patterns=list(patterns))
    except (HfHubHTTPError, HFValidationError, LocalEntryNotFoundError) as error:
        sys.exit(f"{error}\nThe model hub did not give {name}. {USE_A_FILE}")


def read_config(name: str, folder: Path) -> Config:
    path = folder / "config.json"
    config: Config = json.loads(path.read_bytes()) if path.exists() else {}
    is_dense_granite = (
        config.get("model_type") == "granitemoehybrid"
        and set(config["layer_types"]) == {"attention"}
        and config["num_local_experts"] == 0
    )
    if not is_dense_granite:
        sys.exit(f"{name} is not a Granite 4.0 model with attention layers only. {USE_A_FILE}")
    return config


def add_shape(writer: gguf.GGUFWriter, config: Config) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["shared_intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        # The server leaves control tokens out of a reply, and it must see <tool_call>.
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    texts, kinds = zip(*(tokens[number] for number in range(len(tokens))), strict=True)
    writer.add_tokenizer_model("gpt2")
    # llama.cpp's name for the pattern by which Granite splits text.
    writer.add_tokenizer_pre("dbrx")
    writer.add_token_list(texts)
    writer.add_token_types(kinds)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def read_tensors(path: Path) -> Iterator[tuple[str, Tensor]]:
    """Reads safetensors by hand, since numpy has no bfloat16. It is the upper half of a float32."""
    data = np.memmap(path, mode="r")
    start = 8 + int(data[:8].view("<u8")[0])
    header = json.loads(data[8:start].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            sys.exit(f"{name} is {entry['dtype']}, and only BF16 is converted. {USE_A_FILE}")
        first, end = entry["data_offsets"]
        halves = data[start + first : start + end].view("<u2")
        yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])


def interleave(tensor: Tensor, heads: int) -> Tensor:
    """llama.cpp rotates neighbouring rows of a head, where the hub's models rotate its two halves."""
    return tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)


def rearrange(name: str, tensor: Tensor, config: Config) -> dict[str, Tensor]:
    """Gives the tensors that llama.cpp wants in place of one, by the names that Llama has for them."""
    if "q_proj" in name:
        return {name: interleave(tensor, config["num_attention_heads"])}
    if "k_proj" in name:
        return {name: interleave(tensor, config["num_key_value_heads"])}
    if "shared_mlp.input_linear" in name:
        halves = zip(("mlp.gate_proj", "mlp.up_proj"), np.split(tensor, 2), strict=True)
        return {name.replace("shared_mlp.input_linear", part): half for part, half in halves}
    return {name.replace("shared_mlp.output_linear", "mlp.down_proj"): tensor}


def add_tensors(writer: gguf.GGUFWriter, folder: Path, config: Config) -> None:
    names = gguf.get_tensor_name_map(ARCHITECTURE, config["num_hidden_layers"])
    for path in sorted(folder.glob("*.safetensors")):
        for stored in read_tensors(path):
            for name, tensor in rearrange(*stored, config).items():
                kind = QUANTIZATION if tensor.ndim == 2 else gguf.GGMLQuantizationType.F32
                target = names.get_name(name, try_suffixes=(".weight",))
                writer.add_tensor(target, gguf.quantize(tensor, kind), raw_dtype=kind)


def convert(name: str, output: Path) -> None:
    # Beside the output, so that the finished file can be renamed into place.
    with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
        folder = Path(scratch)
        download(name, folder, "config.json")
        config = read_config(name, folder)
        download(name, folder, "*.json", "*.jinja", "*.safetensors")

        unfinished = folder / output.name
        writer = gguf.GGUFWriter(unfinished, gguf.MODEL_ARCH_NAMES[ARCHITECTURE])
        writer.add_name(name)
        add_shape(writer, config)
        add_tokenizer(writer, folder)
        add_tensors(writer, folder, config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        unfinished.rename(output)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="such as ibm-granite/granite-4.0-350m")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    convert(arguments.name, arguments.output)
