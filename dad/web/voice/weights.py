"""A Whisper model's files: fetched by name or found in a folder, and put once into CTranslate2's format.

CTranslate2's own converter needs torch, which is ten times the size of everything else here.
"""

import io
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from functools import reduce
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import constants, snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError
from tqdm import tqdm

from dad.errors import DadError

Report = Callable[[str], None]
FILES = ["config.json", "generation_config.json", "preprocessor_config.json", "tokenizer.json"]
CONVERTED, ORIGINAL = "model.bin", "model.safetensors"
# Each tensor's name in the original, to its place in CTranslate2's description. Tensors that come to share
# a place are stacked in the order query, key, value.
PLACES = {
    r"^model\.": "",
    r"layers\.": "layer.",
    r"embed_positions\.weight": "position_encodings.encodings",
    r"embed_tokens": "embeddings",
    r"self_attn\.[qkv]_proj": "self_attention.linear.0",
    r"self_attn\.out_proj": "self_attention.linear.1",
    r"self_attn_layer_norm": "self_attention.layer_norm",
    r"encoder_attn\.q_proj": "attention.linear.0",
    r"encoder_attn\.[kv]_proj": "attention.linear.1",
    r"encoder_attn\.out_proj": "attention.linear.2",
    r"encoder_attn_layer_norm": "attention.layer_norm",
    r"final_layer_norm": "ffn.layer_norm",
    r"fc1": "ffn.linear_0",
    r"fc2": "ffn.linear_1",
    r"layer_norm\.weight": "layer_norm.gamma",
    r"layer_norm\.bias": "layer_norm.beta",
}


def prepare(name: str, report: Report) -> Path:
    """The folder from which CTranslate2 loads this model."""
    source = Path(name).expanduser() if name.startswith(("/", "~")) else _fetch(name, report)
    if not _whole(source):
        raise DadError(
            f"{name} is not a Whisper model: it needs tokenizer.json, and {ORIGINAL} or {CONVERTED}"
        )
    if (source / CONVERTED).exists():
        return source
    original = (source / ORIGINAL).resolve()
    version = sha256(f"{original} {original.stat().st_mtime_ns}".encode()).hexdigest()[:16]
    folder = Path(constants.HF_ASSETS_CACHE, "dad", version)
    if not folder.exists():
        report(f"Preparing {name}…")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            os.mkdir(draft := Path(scratch, "model"))
            _convert(source, draft)
            if not folder.exists():  # Another tab may have been quicker.
                draft.rename(folder)
    return folder


def _whole(folder: Path) -> bool:
    weights = (folder / CONVERTED).exists() or (folder / ORIGINAL).exists()
    return weights and all((folder / name).exists() for name in ("config.json", "tokenizer.json"))


def _fetch(name: str, report: Report) -> Path:
    """Once a model is here, the network is not used."""

    class Progress(tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(
                *arguments, **options | {"disable": False, "mininterval": 0.25, "file": io.StringIO()}
            )

        def display(self, *_: Any, **__: Any) -> None:
            if self.unit == "B" and self.total:
                report(f"Downloading {name}: {self.n / 1e6:.0f} of {self.total / 1e6:.0f} MB")

    wanted = [*FILES, CONVERTED, ORIGINAL, "vocabulary.*"]
    try:
        if _whole(kept := Path(snapshot_download(name, allow_patterns=wanted, local_files_only=True))):
            return kept
    except LocalEntryNotFoundError:
        pass
    report(f"Downloading {name}…")
    try:
        return Path(snapshot_download(name, allow_patterns=wanted, tqdm_class=Progress))
    except Exception as error:
        raise DadError(f"cannot download {name}: {str(error).strip().splitlines()[0]}") from None


def _convert(source: Path, target: Path) -> None:
    from ctranslate2.specs import WhisperSpec
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    config = json.loads((source / "config.json").read_bytes())
    if config.get("model_type") != "whisper":
        raise DadError(f"{source} is not a Whisper model")
    tensors = load_file(source / ORIGINAL)
    for name in [name for name in tensors if name.endswith("k_proj.weight")]:
        tensors[name.replace("weight", "bias")] = np.zeros_like(tensors[name][0])  # Keys have none.
    tensors.pop("proj_out.weight", None)
    tensors["decoder.projection.weight"] = tensors["model.decoder.embed_tokens.weight"]
    stacks: dict[str, list[Any]] = {}
    for name in sorted(tensors, key=lambda name: "q_proj" not in name and 1 + ("v_proj" in name)):
        place = reduce(lambda text, rule: re.sub(rule[0], rule[1], text), PLACES.items(), name)
        stacks.setdefault(place, []).append(tensors[name])

    sizes = (f"{half}_{size}" for half in ("encoder", "decoder") for size in ("layers", "attention_heads"))
    spec = WhisperSpec(*(config[size] for size in sizes))
    for place, stack in stacks.items():
        *steps, last = place.split(".")
        part = reduce(lambda at, step: at[int(step)] if step.isdigit() else getattr(at, step), steps, spec)
        setattr(part, last, np.concatenate(stack))
    tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
    # One token is the empty string, and by that CTranslate2 knows a multilingual model.
    tokens = {id: token for token, id in tokenizer.get_vocab().items()}
    spec.register_vocabulary([tokens.get(id, f"<|{id}|>") for id in range(config["vocab_size"])])
    spec.config.suppress_ids = config.get("suppress_tokens") or []
    spec.config.suppress_ids_begin = config.get("begin_suppress_tokens") or []
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(target))
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")
