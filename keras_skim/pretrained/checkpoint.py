"""A Hugging Face model of the BERT family: its sizes, labels, tokenizer and weights.

Only JSON, text and safetensors files are read, so a model cannot run code.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from keras_skim.errors import SkimError, checked_path
from keras_skim.pretrained.hub import MissingFileError, hub_file
from keras_skim.terminal import note
from keras_skim.text.labels import label_order
from keras_skim.text.pieces import Pieces

FAMILIES = ("bert", "distilbert", "roberta", "xlm-roberta")
_ADVICE = (
    "Give the name of a model on the hub, such as sentence-transformers/all-MiniLM-L6-v2, or a "
    "folder that save_pretrained wrote."
)
_MOST_PIECES = 512
_E5 = re.compile(r"\be5-(small|base|large)(-v2)?$")  # Only their model cards name their prefix.
# The families' names for their weights, and the one name that each has here.
_RENAMES = {
    r"^(bert|distilbert|roberta)\.": "",
    r"^(encoder|transformer)\.layer\.": "",
    r"\.gamma$": ".weight",
    r"\.beta$": ".bias",
    r"attention\.(self\.query|q_lin)": "query",
    r"attention\.(self\.key|k_lin)": "key",
    r"attention\.(self\.value|v_lin)": "value",
    r"attention\.(output\.dense|out_lin)": "attention_output",
    r"attention\.output\.LayerNorm|sa_layer_norm": "first_norm",
    r"intermediate\.dense|ffn\.lin1": "up",
    r"output\.dense|ffn\.lin2": "down",
    r"output\.LayerNorm|output_layer_norm": "second_norm",
    r"^embeddings\.(\w+?)(_embeddings)?\.": r"\1.",
    r"^(pooler\.dense|pre_classifier|classifier\.dense)\.": "hidden.",
    r"^classifier(\.out_proj)?\.": "logits.",
}


@dataclass(frozen=True)
class Checkpoint:
    """A model whose files are on disk.

    Attributes:
        name: Its name on the hub, or its folder's.
        family: One of `FAMILIES`.
        columns: Which of a ready classifier's outputs each of the data's labels is. None for an
            encoder.
        averaged: An encoder's makers stand for a text by the mean of its states, not the first.
    """

    name: str
    family: str
    heads: int
    epsilon: float
    columns: list[int] | None
    pieces: Pieces
    first_position: int
    file: Path
    averaged: bool

    def weights(self) -> dict[str, NDArray[np.float32]]:
        """Return the weights under names such as `word.weight`, `0.query.bias` or `logits.bias`."""
        import ml_dtypes  # noqa: F401  (Teaches NumPy bfloat16.)
        from safetensors import SafetensorError, safe_open

        try:
            with safe_open(self.file, "numpy") as file:
                names = sorted(file.keys(), key=lambda name: "classifier" in name)
                return {
                    _renamed(n): file.get_tensor(n).astype(np.float32, copy=False) for n in names
                }
        except SafetensorError as error:
            raise SkimError(f"The weights of {self.name} are damaged. Copy them again.") from error


def open_checkpoint(model: str, labels: list[str], multilabel: bool = False) -> Checkpoint:
    """Fetch a model, small files first, so that one which cannot be used is refused quickly."""
    folder = checked_path(model, "A model's name")
    if model.startswith((".", "/", "~")) and not folder.is_dir():
        raise SkimError(f"There is no folder {model!r}. {_ADVICE}")
    # A path would tell of a machine.
    name = folder.resolve().name if folder.is_dir() else model.partition("@")[0]
    if not folder.is_dir():  # A name can change under a run, so every file is of one commit.
        model = f"{name}@{hub_file(model, 'config.json', _ADVICE).parent.name}"
        note(f"Model: {model}")
    config = _json(model, "config.json")
    family = config.get("model_type")
    activation = config.get("hidden_act", config.get("activation", "gelu"))
    plain = activation == "gelu" and config.get("position_embedding_type") in (None, "absolute")
    if family not in FAMILIES or not plain:
        raise SkimError(
            f"{model} is a {family} model{'' if plain else ' with unusual layers'}. The kinds that "
            f"can be run are {', '.join(FAMILIES)}. In Python, any function can be the reader."
        )
    try:
        first = config.get("pad_token_id", 1) + 1 if family.endswith("roberta") else 0
        limit = min(config.get("max_position_embeddings", _MOST_PIECES) - first, _MOST_PIECES)
        columns, tokenizer = _columns(model, config, labels, multilabel), _tokenizer(model)
        if columns is None and _E5.search(name):
            tokenizer = _prefixed(tokenizer, "query: ")
        return Checkpoint(
            name,
            family,
            int(config["n_heads" if family == "distilbert" else "num_attention_heads"]),
            float(config.get("layer_norm_eps", 1e-12)),
            columns,
            Pieces(tokenizer, limit),
            first,
            hub_file(model, "model.safetensors", _ADVICE),
            columns is None and _averaged(model),
        )
    except SkimError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise SkimError(f"The config or tokenizer of {model} is damaged: {error!r}.") from error


def _columns(
    model: str, config: dict[str, Any], labels: list[str], multilabel: bool
) -> list[int] | None:
    if not any(a.endswith("ForSequenceClassification") for a in config.get("architectures") or []):
        return None
    names = config.get("id2label", {"0": "LABEL_0", "1": "LABEL_1"})
    problem = config.get("problem_type") or "single_label_classification"
    if len(names) < 2 or problem != f"{'multi' if multilabel else 'single'}_label_classification":
        does = "give several labels a text" if multilabel else "choose one label of several"
        raise SkimError(f"{model} does not {does}, so it cannot be a reader of this data.")
    return label_order([names[str(number)] for number in range(len(names))], labels, model)


def _averaged(model: str) -> bool:
    """Read how a sentence-transformers model pools. Any other encoder takes the mean."""
    try:
        modules = json.loads(hub_file(model, "modules.json", _ADVICE).read_bytes())
        paths = [module["path"] for module in modules if module["type"].endswith("Pooling")]
        plain = paths and re.fullmatch(r"\w+", paths[0])
        pooling = _json(model, f"{paths[0]}/config.json") if plain else {}
    except SkimError:
        return True
    return not (pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls")


def _prefixed(tokenizer: str, prefix: str) -> str:
    """Have a tokenizer put a prefix before each text, so that the exported file does too."""
    parts = json.loads(tokenizer)
    steps = [{"type": "Prepend", "prepend": prefix}, *filter(None, [parts.get("normalizer")])]
    return json.dumps(parts | {"normalizer": {"type": "Sequence", "normalizers": steps}})


def _tokenizer(model: str) -> str:
    """Return the model's `tokenizer.json`. Older BERT models have only a list of pieces."""
    with suppress(MissingFileError):
        return hub_file(model, "tokenizer.json", _ADVICE).read_text("utf-8")
    settings: dict[str, Any] = {}
    with suppress(MissingFileError):
        settings = _json(model, "tokenizer_config.json")
    pieces = hub_file(model, "vocab.txt", _ADVICE).read_text("utf-8").removesuffix("\n").split("\n")
    ids = {piece.rstrip(): number for number, piece in enumerate(pieces)}
    normalizer = {
        "type": "BertNormalizer",
        "clean_text": True,
        "handle_chinese_chars": settings.get("tokenize_chinese_chars", True),
        "strip_accents": settings.get("strip_accents"),
        "lowercase": settings.get("do_lower_case", True),
    }
    word_piece = {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    ends = {"cls": ["[CLS]", ids["[CLS]"]], "sep": ["[SEP]", ids["[SEP]"]]}
    return json.dumps(
        {
            "version": "1.0",
            "added_tokens": [],
            "normalizer": normalizer,
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "post_processor": {"type": "BertProcessing", **ends},
            "model": {**word_piece, "max_input_chars_per_word": 100, "vocab": ids},
        }
    )


def _json(model: str, name: str) -> dict[str, Any]:
    path = hub_file(model, name, _ADVICE)
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise SkimError(f"The {name} of {model} is damaged. Copy it again.") from error


def _renamed(name: str) -> str:
    for theirs, ours in _RENAMES.items():
        name = re.sub(theirs, ours, name)
    return name
