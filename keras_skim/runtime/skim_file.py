"""Running `skim.tflite`, and changing the numbers inside it that are set after training."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from keras_skim.errors import SkimError
from keras_skim.interpreter import Alone, FixedLength, Signatures
from keras_skim.policy.answers import Policy
from keras_skim.runtime.folder import read_files
from keras_skim.runtime.manifest import SKIM, SKIM_VERSION, check_version
from keras_skim.text.encoding import packed_batches

_LONGEST_FIXED = 4096  # Beside a longer text, a resize costs little.


class Skimmed(NamedTuple):
    """The file's outputs, a row a text.

    `familiarity` is NaN from a file that has none. Only a multi-label file has `chosen`.
    """

    scores: NDArray[np.float32]
    gate: NDArray[np.float32]
    escalate: NDArray[np.int32]
    familiarity: NDArray[np.float32]
    chosen: NDArray[np.int32] | None = None

    @classmethod
    def of_one(cls, alone: Alone, threshold: float) -> Self:
        """Make arrays of what `SkimFile.alone` gives."""
        scores, gate, familiarity, chosen = alone
        floats = (np.array([value], np.float32) for value in (scores, gate, familiarity))
        flags = None if chosen is None else np.array([chosen], np.int32)
        return cls(
            next(floats), next(floats), np.array([gate > threshold], np.int32), next(floats), flags
        )


class SkimFile:
    """The skim model on LiteRT.

    Example:
        SkimFile(Path("skim.tflite").read_bytes())(["Love it"]).scores
    """

    def __init__(self, content: bytes) -> None:
        self._content, self._signatures = content, Signatures(content)
        self._fixed: dict[int, FixedLength] = {}
        self.info, about = self._signatures.describe()
        self.threshold = float(about["threshold"][0])
        self.multilabel: bool = self.info.get("multilabel", False)

    def __call__(self, texts: Iterable[str]) -> Skimmed:
        """Score at least one text."""
        batches = [self._signatures.run("serving_packed", text=p) for p in packed_batches(texts)]
        outputs = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
        outputs.setdefault("familiarity", np.full_like(outputs["gate"], np.nan))
        return Skimmed(**{name: outputs[name] for name in Skimmed._fields if name in outputs})

    def alone(self, text: str) -> Alone:
        """Return one text's outputs, padding it to one of a few lengths."""
        size = len(text)
        if size >= _LONGEST_FIXED:
            scores, gate, _, familiarity, chosen = self([text])
            known = None if np.isnan(familiarity[0]) else familiarity.item()
            return (
                scores[0].tolist(),
                gate.item(),
                known,
                None if chosen is None else chosen[0].tolist(),
            )
        size = (size | 63 | (1 << (size >> 3).bit_length()) - 1) + 1
        if size not in self._fixed:
            self._fixed[size] = FixedLength(self._content, size)
        return self._fixed[size](text)


def open_skim(path: Path) -> SkimFile:
    """Open a skim file, or the one in a folder, with no need of the model's other files."""
    content = path.read_bytes() if path.is_file() else read_files(path, (SKIM,)).get(SKIM)
    if content is None:
        raise SkimError(
            f"Found no {SKIM} at {path}. Pass that file or its folder. "
            "The server has a copy at /v1/skim.tflite."
        )
    try:
        skim = SkimFile(content)
        version = int(skim.info["format_version"])
    except (ValueError, RuntimeError, KeyError) as error:
        raise SkimError(f"{path} is damaged, or is not a {SKIM}. Copy it again.") from error
    check_version(path, version, SKIM_VERSION)
    return skim


def policy_constants(policy: Policy, labels: int) -> dict[str, Any]:
    """Return the skim file's part of a policy, by name. `labels` counts the ordinary ones."""
    constants: dict[str, Any] = {
        "offsets": policy.skim_offsets or np.zeros(labels),
        "head_share": [policy.head],
        "unfamiliar_below": [0 if policy.escalates_unfamiliar else -np.inf],
    }
    if policy.skim_familiarity:
        kernel, bias, weights = policy.skim_familiarity.layers
        names = ("familiarity_kernel", "familiarity_bias", "familiarity_weights")
        constants |= zip(names, (kernel.T, bias, weights), strict=True)
    return constants


def constant_name(name: str) -> bytes:
    """Return the name of the tensors that hold one of `with_constants`'s values."""
    return f"{name}_constant".encode()


def with_constants(content: bytes, constants: Mapping[str, Any]) -> bytes:
    """Return the file with other values for its `threshold` or its `policy_constants`.

    Example:
        with_constants(Path("skim.tflite").read_bytes(), {"threshold": 0.25})
    """
    from ai_edge_litert.schema_py_generated import Model

    patched, values = bytearray(content), {constant_name(k): v for k, v in constants.items()}
    model = Model.GetRootAs(patched)
    for graph in map(model.Subgraphs, range(model.SubgraphsLength())):
        for tensor in map(graph.Tensors, range(graph.TensorsLength())):
            if (value := values.get(tensor.Name())) is not None:
                model.Buffers(tensor.Buffer()).DataAsNumpy().view("<f4")[:] = np.ravel(value)
    return bytes(patched)
