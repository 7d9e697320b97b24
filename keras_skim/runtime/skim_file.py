"""Running `skim.tflite`, and changing the numbers inside it that are set after training."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from keras_skim.errors import SkimError
from keras_skim.interpreter import FixedLength, Outputs, Signatures
from keras_skim.policy.answers import Answers
from keras_skim.policy.policy import Policy
from keras_skim.policy.rules import Fixed
from keras_skim.policy.task import task_for
from keras_skim.runtime.folder import read_files
from keras_skim.runtime.manifest import SKIM, SKIM_VERSION, ModelFiles, check_version, model_id_of
from keras_skim.text.encoding import packed_batches

if TYPE_CHECKING:
    from keras_skim.policy.calibration import Calibration

# Resizing the input takes longer than a sentence does, so each of a few lengths has an interpreter:
# multiples of 16 up to 64, of 32 up to 256, and of 128 up to 2,048. A text is padded to one less,
# because the graph puts a space before it. Longer texts are quicker in `serving_packed`.
_STEP, _LONGEST_FIXED = 16, 2048
_LENGTHS = [*range(16, 64, 16), *range(64, 256, 32), *range(256, _LONGEST_FIXED + 1, 128)]
_PADDED_LENGTHS = [
    min(n for n in _LENGTHS if n > size) - 1 for size in range(0, _LONGEST_FIXED, _STEP)
]


class SkimFile:
    """The skim model on LiteRT.

    Attributes:
        info: What the file says of itself: its `labels`, its `model_id` and so on.
        threshold: A text is escalated when its gate is above this.
        task: One label a text, or several.
    """

    def __init__(self, content: bytes) -> None:
        self._content, self._signatures = content, Signatures(content)
        self._fixed: dict[int, FixedLength] = {}
        self.info, about = self._signatures.describe()
        self.threshold = float(about["threshold"][0])
        self.task = task_for(self.info.get("multilabel", False))

    def __call__(self, texts: Iterable[str]) -> Answers:
        """Answer one text or more."""
        batches = [self._signatures.run("serving_packed", text=p) for p in packed_batches(texts)]
        outputs = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
        return self.answers(*map(outputs.get, ("scores", "gate", "familiarity", "chosen")))

    def alone(self, text: str) -> Outputs:
        """Return one text's scores, gate, familiarity and chosen labels, faster than a list would.

        A file from before 0.4.0 has no familiarity, and only a multi-label file chooses labels.
        """
        if len(text) >= _LONGEST_FIXED:
            scores, chosen, familiarity, gate, *_ = self([text])
            known = None if np.isnan(familiarity[0]) else familiarity.item()
            flags = chosen[0].tolist() if "chosen" in self.task.outputs else None
            return scores[0], gate.item(), known, flags
        size = _PADDED_LENGTHS[len(text) // _STEP]
        if size not in self._fixed:
            self._fixed[size] = FixedLength(self._content, size)
        return self._fixed[size].run(text)

    def answers(self, scores: Any, gate: Any, familiarity: Any, chosen: Any) -> Answers:
        """Make `Answers` of the file's outputs, for one text or a row a text."""
        scores, gate = np.array(scores, np.float32, ndmin=2), np.array(gate, np.float32, ndmin=1)
        if chosen is None:
            chosen = self.task.flags(scores.argmax(1), scores.shape[1])
        familiarity = np.array(gate * np.nan if familiarity is None else familiarity, "f4", ndmin=1)
        chosen = np.array(chosen, bool, ndmin=2)
        return Answers(scores, chosen, familiarity, gate, gate > self.threshold)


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


def with_decisions(content: bytes, policy: Policy, threshold: float) -> bytes:
    """Return a skim file with a threshold and its part of a policy, set in place of its own."""
    from ai_edge_litert.schema_py_generated import Model

    constants: dict[str, Any] = {
        "threshold": threshold,
        "offsets": policy.skim_offsets or 0,
        "head_share": policy.head,
        "unfamiliar_below": 0 if policy.escalates_unfamiliar else -np.inf,
    }
    if policy.skim_familiarity:
        kernel, bias, weights = policy.skim_familiarity.layers
        names = ("familiarity_kernel", "familiarity_bias", "familiarity_weights")
        constants |= zip(names, (kernel.T, bias, weights), strict=True)

    patched, values = bytearray(content), {constant_name(k): v for k, v in constants.items()}
    model = Model.GetRootAs(patched)
    for graph in map(model.Subgraphs, range(model.SubgraphsLength())):
        for tensor in map(graph.Tensors, range(graph.TensorsLength())):
            if (value := values.get(tensor.Name())) is not None:
                model.Buffers(tensor.Buffer()).DataAsNumpy().view("<f4")[:] = np.ravel(value)
    return bytes(patched)


def constant_name(name: str) -> bytes:
    """Return the name of the tensors that hold one of the values that `with_decisions` sets."""
    return f"{name}_constant".encode()


def calibrated(files: ModelFiles, calibration: "Calibration") -> ModelFiles:
    """Return a saved model's files after `calibrate`. Other answers give it another id."""
    old, policy, record = files.info, calibration.policy, calibration.record
    skim, model_id = files.skim, old.model_id
    if not policy.answers_as(old.policy):
        model_id = model_id_of([old.training_id.encode()], policy)
        skim = skim.replace(old.model_id.encode(), model_id.encode())
    else:  # The gates are the same, so the old threshold is a way back.
        if isinstance(record.rule, Fixed) and (earlier := old.threshold_rule.previous):
            record = earlier[1] if earlier[0] == calibration.threshold else record
            policy = policy.with_llm_threshold(record.llm["threshold"]) if record.llm else policy
        previous = old.threshold, replace(old.threshold_rule, previous=None)
        record = replace(record, previous=previous)
    info = replace(
        old,
        model_id=model_id,
        threshold=calibration.threshold,
        threshold_rule=record,
        policy=policy,
        settings=old.settings | ({"gate": "threshold"} if old.policy.head > policy.head else {}),
    )
    return replace(files, info=info, skim=with_decisions(skim, policy, info.threshold))
