"""Data sets from TensorFlow Datasets."""

import contextlib
import sys
from typing import Any

from keras_skim.data.cells import as_cell
from keras_skim.data.cleaning import PART_NAMES, join_parts, usable
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.rows import DataSet, Origin
from keras_skim.errors import SkimError, require_tensorflow
from keras_skim.terminal import some, some_quoted


def read_tfds(name: str, options: ReadOptions) -> DataSet:
    """Read a data set's labelled splits, downloading it first if TFDS does not have it yet."""
    tfds = _import_tfds()
    with contextlib.redirect_stdout(sys.stderr):
        try:
            builder = tfds.builder(name)
        except Exception as error:  # TFDS has an error class for each way to misname a data set.
            raise _failure(name, error, "Check the name in TFDS's catalogue.") from error
        features = builder.info.features
        features = dict(features.items()) if hasattr(features, "items") else {}
        texts = [key for key, f in features.items() if isinstance(f, tfds.features.Text)]
        classes = [key for key, f in features.items() if isinstance(f, tfds.features.ClassLabel)]
        keys = list(features)
        texts = [_feature(name, keys, texts, x, "text") for x in options.text_columns or [None]]
        label, *more = (
            _feature(name, keys, classes, x, "label") for x in options.label_columns or [None]
        )
        if more:
            raise SkimError(f"tfds:{name} takes one --label-column.")
        if label in texts:
            raise SkimError("--text-column and --label-column name the same feature. Change one.")
        try:
            builder.download_and_prepare()
        except Exception as error:  # Each data set runs its own code here.
            raise _failure(name, error, "Try again, or pass the data as a file.") from error
    names = builder.info.features[label].names if label in classes else None
    splits, parts = list(map(str, builder.info.splits)), {}
    notes = [f"tfds:{name}: texts from the feature {some_quoted(texts)}, labels from {label!r}."]
    for part, aliases in PART_NAMES.items():
        split = next((split for split in splits if split in aliases), None)
        if split is None:
            continue
        splits.remove(split)
        examples = tfds.as_numpy(builder.as_dataset(split=split))
        data = usable(
            (
                "\n".join(as_cell(x[key]) for key in texts),
                _label(x[label], names),
                Origin(f"tfds:{name} {split}", n),
            )
            for n, x in enumerate(examples, 1)
        )
        if data.train or part == "train":
            parts[part] = data
        else:
            notes.append(f"The split {split!r} has no labels, so it is left out.")
    if "train" not in parts:
        have = some(list(builder.info.splits))
        raise SkimError(f"tfds:{name} has no train split, only {have}. Export one as a file.")
    if splits:
        notes.append(f"Splits left out: {some(splits)}.")
    return join_parts(parts, notes)


def _import_tfds() -> Any:
    require_tensorflow("tfds:NAME")
    import keras_skim.backend  # noqa: F401

    try:
        import tensorflow_datasets
    except ImportError as error:
        raise SkimError(
            "Reading tfds:NAME needs TensorFlow Datasets: "
            "pip install tensorflow-datasets importlib-resources"
        ) from error
    return tensorflow_datasets


def _failure(name: str, error: Exception, advice: str) -> SkimError:
    cause = str(error).strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__
    return SkimError(f"Could not load tfds:{name} ({cause}). {advice}")


def _feature(name: str, keys: list[str], fitting: list[str], asked: str | None, role: str) -> str:
    if asked is None and (role in fitting or len(fitting) == 1):
        return role if role in fitting else fitting[0]
    if asked in keys:
        return str(asked)
    if asked is not None and asked.isdecimal() and 1 <= int(asked) <= len(keys):
        return keys[int(asked) - 1]
    problem = f"Cannot tell which feature holds the {role}" if asked is None else f"No {asked!r}"
    listing = ", ".join(f"{i} {key!r}" for i, key in enumerate(keys, 1))
    raise SkimError(
        f"{problem} in tfds:{name}. "
        f"Pass --{role}-column, with a name or a position from: {listing}."
    )


def _label(value: Any, names: list[str] | None) -> str:
    """Name a class. TFDS hides a label as -1."""
    if names is None:
        return as_cell(value)
    return names[value] if value >= 0 else ""
