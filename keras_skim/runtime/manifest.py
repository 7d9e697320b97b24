"""A model in memory, and the `model.json` that describes it on disk."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from keras_skim.errors import SkimError
from keras_skim.network.wire import DEFAULT_DEADLINE, LLM_DEADLINE
from keras_skim.policy.policy import Policy
from keras_skim.policy.rules import ThresholdRecord
from keras_skim.policy.task import MULTI_LABEL
from keras_skim.readers import KINDS, FunctionReader

FORMAT = "keras_skim"
_POLICY_VERSION = 4  # Of a folder whose policy changes its answers.
FORMAT_VERSION = max(_POLICY_VERSION, *(kind.format_version for kind in KINDS.values()))
SKIM_VERSION = MULTI_LABEL.skim_version  # The newest of the skim file's own, which devices check.
MANIFEST, SKIM, READER = "model.json", "skim.tflite", "reader.tflite"
SKIM_JSON = "skim.json"  # For bindings that cannot run `serving_info`.
# Running a model needs none of these.
SKIM_KERAS, READER_KERAS, SEEN = TRAINING_FILES = ("skim.keras", "reader.keras", "seen.json")
# A page and its JSON, from `train` and from `evaluate`. The pages quote the user's texts.
TRAINING_REPORT = ("report.html", "report.json")
EVALUATION_REPORT = ("evaluation.html", "evaluation.json")
DEFAULT_LENGTH = 1024  # Of the skim file's input, for bindings that cannot resize it.


@dataclass(frozen=True)
class ModelInfo:
    """What `model.json` says.

    Attributes:
        model_id: Names the two models' answers. A target changes it, and a new threshold does not.
        training_id: The `model_id` that `train` gave it. The folder's other files belong to this.
        labels: The names of the scores, in order.
        threshold: A text is escalated when its gate is above this.
        threshold_rule: How the threshold was set.
        policy: What makes answers of the models' probabilities.
        settings: The training options.
        reader: The reader's kind.
        format_version: The oldest folder format that can hold the reader's file.
    """

    model_id: str
    training_id: str
    labels: list[str]
    threshold: float
    threshold_rule: ThresholdRecord
    policy: Policy
    seed: int
    settings: dict[str, Any]
    reader: str
    format_version: int

    @property
    def from_log(self) -> bool:
        """Whether it was trained with `--model-labelled`. New rows are then taken for such too."""
        return self.settings.get("from_log", False)


@dataclass(frozen=True)
class ModelFiles:
    """A model in memory.

    Attributes:
        extras: Optional files, by name.
        folder: Where it was read from. More optional files may be there.
    """

    info: ModelInfo
    skim: bytes = field(repr=False)
    reader: bytes = field(repr=False)
    extras: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    folder: Path | None = field(default=None, compare=False)

    def contents(self) -> dict[str, bytes]:
        """Return every file of the folder, by name."""
        files = {SKIM: self.skim} | ({READER: self.reader} if self.reader else {})
        policy, version = self.info.policy, self.info.format_version
        manifest = {
            "format": FORMAT,
            **vars(self.info),
            # The lowest that can describe the model, so that older servers open all they can run.
            "format_version": max(version, _POLICY_VERSION * policy.changes_answers),
            "threshold_rule": self.info.threshold_rule.to_json(),
            **policy.to_json(),
            "sha256": {name: sha256(content) for name, content in files.items()},
        }
        if policy.skim_familiarity:  # Earlier files have no default length.
            files[SKIM_JSON] = json_bytes(self._for_bindings())
        return {**files, **self.extras, MANIFEST: json_bytes(manifest)}

    def _for_bindings(self) -> dict[str, Any]:
        info, policy = self.info, self.info.policy
        return {
            "model_id": info.model_id,
            "format_version": policy.task.skim_version,
            "labels": info.labels,
            "multilabel": policy.multilabel,
            "unknown": info.labels[-1] if policy.unknown else None,
            "deadline": LLM_DEADLINE if "llm" in info.reader else DEFAULT_DEADLINE,
            "input_length": DEFAULT_LENGTH,
            "outputs": policy.task.outputs,
        }


def parse_manifest(content: bytes, folder: Path) -> tuple[ModelInfo, dict[str, str]]:
    """Return a model's description, and the checksums of the files that it needs, by name."""
    try:
        manifest = {"reader": "bilstm", **json.loads(content)}  # Format 1 need not name it.
        check_version(folder, manifest["format_version"], FORMAT_VERSION)
        manifest.setdefault("training_id", manifest["model_id"])
        manifest["policy"] = Policy.from_json(manifest)
        manifest["threshold_rule"] = ThresholdRecord.from_json(manifest["threshold_rule"])
        info = ModelInfo(**{name: manifest[name] for name in ModelInfo.__annotations__})
        needed = [SKIM] if KINDS[info.reader] is FunctionReader else [SKIM, READER]
        return info, {name: manifest["sha256"][name] for name in needed}
    except SkimError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(folder, f"{MANIFEST} cannot be read") from error


def model_id_of(parts: Iterable[bytes], policy: Policy) -> str:
    """Return the id of the model that these bytes identify, under this policy."""
    digest = hashlib.sha256(json_bytes(replace(policy, targets={}).to_json()))
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:16]


def check_version(path: Path, version: int, newest: int) -> None:
    """Refuse a model from a later release."""
    if version > newest:
        raise SkimError(
            f"{path} has format version {version}, which is newer than this keras_skim reads "
            f"({newest}). Upgrade keras_skim."
        )


def damaged(folder: Path, cause: str) -> SkimError:
    """Return the error for a folder that is not as it was written."""
    return SkimError(
        f"The model in {folder} is damaged: {cause}. Copy the whole folder again, or retrain."
    )


def json_bytes(value: Any) -> bytes:
    """Write JSON as the folder's files hold it."""
    text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    return text.encode("utf-8", "backslashreplace")


def sha256(content: bytes) -> str:
    """Return a file's checksum."""
    return hashlib.sha256(content).hexdigest()
