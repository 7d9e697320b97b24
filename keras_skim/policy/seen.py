"""`seen.json`: which texts a model has used, so that they are not taken for new ones."""

import base64
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from keras_skim.data.sampling import fingerprint
from keras_skim.errors import SkimError
from keras_skim.policy.calibration import Calibration, Rule
from keras_skim.policy.outcomes import Outcomes
from keras_skim.policy.policy import Policy
from keras_skim.terminal import note
from keras_skim.text.near_copies import plain_spelling

_NO_RECORD = (
    "This folder has no seen.json, so texts that the model learned from cannot be told from new "
    "ones"
)


class Seen:
    """Hashes of texts, grouped by what they were used for. Case and spacing do not count.

    | Part | Texts |
    |---|---|
    | `train` | The models learned from them. |
    | `valid` | Training was tuned on them. |
    | `tuning` | They chose the offsets for the current targets. |
    | `calibration` | They set a threshold or a target, at any time. |
    | `labelled` | The user has given them labels. Here, punctuation does not count either. |

    Two more parts hold `hash:value` for each training text that has out-of-fold scores: `gates`
    under the current policy, and the `logits` from which another policy's gates follow.
    With an LLM behind the reader, `llm_gates` holds its gates in the same way.

    >>> Seen().adding(train=["Love it"]).unseen(["love  IT", "Hate it"], "train")
    [1]
    """

    def __init__(self, parts: Mapping[str, set[str]] | None = None) -> None:
        self._parts = dict(parts or {})

    @classmethod
    def read(cls, content: bytes | None, policy: Policy) -> "Seen":
        """Read the record of a model with this policy. A deployed folder has none."""
        try:
            parts = {part: set(x.split()) for part, x in json.loads(content or b"{}").items()}
        except (ValueError, AttributeError) as error:
            raise SkimError("The model's seen.json is damaged. Copy it again.") from error
        if policy.targets and "tuning" not in parts:  # 0.4.0 kept no track of what targets did.
            parts |= {"tuning": parts.get("calibration", set()), "gates": set()}
        return cls(parts)

    def content(self) -> bytes:
        """Return the file."""
        parts = {part: " ".join(sorted(marks)) for part, marks in self._parts.items()}
        return json.dumps(parts, indent=2).encode() + b"\n"

    @property
    def knows_training(self) -> bool:
        """Whether the training texts can be recognised."""
        return "train" in self._parts

    def unseen(self, texts: Sequence[str], *parts: str) -> list[int]:
        """Return the positions of the texts that are in none of these parts."""
        seen = set().union(*(self._parts.get(part, ()) for part in parts))
        return [index for index, text in enumerate(texts) if fingerprint(text) not in seen]

    def cautions(self, texts: Sequence[str]) -> list[str]:
        """Return a warning for each reason why figures on these texts may be too good."""
        total, cautions = len(texts), []
        if not self.knows_training:
            cautions.append(
                "This folder has no seen.json, so texts that the model was trained on cannot be "
                "recognised. If these rows hold any, the figures flatter it."
            )
        for parts, use in (
            (("train", "valid"), "trained or tuned"),
            (("calibration",), "calibrated"),
        ):
            if known := total - len(self.unseen(texts, *parts)):
                cautions.append(
                    f"The model was {use} on {known:,} of these {total:,} texts, which flatters "
                    "the figures. Measure on new texts."
                )
        return cautions

    def usable(self, texts: Sequence[str], rule: Rule, all_new: bool) -> list[int]:
        """Return the positions of the texts that a rule may use. Known texts look too easy.

        With `all_new`, the user states that the model learned from none of them.
        """
        if not (self.knows_training or all_new):
            if rule.needs_reader:
                raise SkimError(
                    f"{_NO_RECORD}, and a promise made on them would not hold. Copy that file from "
                    "the folder that train wrote, or pass --unseen if all of DATA is new to it."
                )
            note(f"{_NO_RECORD}. If DATA has any, more than this share will be escalated.")
        if not rule.needs_reader:  # A share needs only gates, and out-of-fold gates are fair.
            unfair = Seen({"train": self._parts.get("train", set()) - self._values("gates").keys()})
            usable = unfair.unseen(texts, "train")
        else:  # New targets replace the old ones, and so free the rows that those were tuned on.
            usable = self.unseen(texts, "train", "valid", *([] if rule.targets else ["tuning"]))
        if texts and not usable:
            raise SkimError(
                f"Of these {len(texts):,} texts, none is new to the model. A threshold set on "
                "texts that it was trained or tuned on would not hold for others. Pass new texts."
            )
        if left_out := len(texts) - len(usable):
            note(f"Left out {left_out:,} texts that the model was trained or tuned on.")
        return usable

    def with_fair_gates(self, outcomes: Outcomes) -> Outcomes:
        """Replace the gates of training texts, which look too easy, by their out-of-fold gates."""
        stored = self._values("gates")
        gates = np.array([float(stored.get(fingerprint(text), "nan")) for text in outcomes.texts])
        if not (count := np.sum(~np.isnan(gates))):
            return outcomes
        note(f"{count:,} of these are training texts, so their out-of-fold gates are used.")
        if (stored := self._values("llm_gates")) and outcomes.reader.probabilities.size:
            pairs = zip(outcomes.texts, outcomes.llm_gate, strict=True)
            fair = np.array([float(stored.get(fingerprint(text), gate)) for text, gate in pairs])
            outcomes = replace(outcomes, given_llm_gate=fair)
        return replace(outcomes, given_gate=np.where(np.isnan(gates), outcomes.gate, gates))

    def adding(self, **parts: Iterable[str]) -> "Seen":
        """Return the record with more texts in some parts."""
        more = {p: {*self._parts.get(p, ()), *map(fingerprint, t)} for p, t in parts.items()}
        return Seen(self._parts | more)

    def with_labelled(self, texts: Iterable[str]) -> "Seen":
        """Return the record with more texts that the user has labelled."""
        more = {fingerprint(plain_spelling(text)) for text in texts}
        return Seen(self._parts | {"labelled": self._labelled | more})

    def labelled(self, texts: Sequence[str]) -> list[bool]:
        """Tell which texts the user has labelled."""
        known = self._labelled
        return [fingerprint(t) in known or fingerprint(plain_spelling(t)) in known for t in texts]

    @property
    def _labelled(self) -> set[str]:
        """0.4.0 has no such part, so every text that it learned from counts as labelled."""
        used = self._parts.get("train", set()) | self._parts.get("valid", set())
        return self._parts.get("labelled", used)

    def with_held_out(self, held: Outcomes) -> "Seen":
        """Return the record with the out-of-fold scores of those rows that are training texts."""
        table = np.column_stack([held.familiar, held.logits]).astype("<f2")
        keys = {key: row for row, key in enumerate(map(fingerprint, held.texts))}
        rows = {key: keys[key] for key in keys.keys() & self._parts["train"]}
        gates = {f"{key}:{held.gate[row]:.6g}" for key, row in rows.items()}
        logits = {
            f"{k}:{base64.b64encode(table[row].tobytes()).decode()}" for k, row in rows.items()
        }
        parts = {"gates": gates, "logits": logits}
        if held.policy.llm:
            parts["llm_gates"] = {f"{key}:{held.llm_gate[row]:.6g}" for key, row in rows.items()}
        return Seen(self._parts | parts)

    def after(self, calibration: Calibration) -> "Seen":
        """Return the record with the texts that a calibration used, and the gates that it gives."""
        used = [*calibration.tuned_on, *calibration.measured_on]
        parts = self.adding(
            calibration=(used[i] for i in self.unseen(used, "train", "valid"))
        )._parts
        if calibration.tuned_on:
            parts["tuning"], parts["gates"] = set(map(fingerprint, calibration.tuned_on)), set()
            for key, value in self._values("logits").items():
                row = np.frombuffer(base64.b64decode(value), "<f2").astype(float)[None]
                gate = calibration.policy.kept(row[:, 1:], row[:, 0]).gate.item()
                parts["gates"].add(f"{key}:{gate:.6g}")
        return Seen(parts)

    def _values(self, part: str) -> dict[str, str]:
        return {
            mark.partition(":")[0]: mark.partition(":")[2] for mark in self._parts.get(part, ())
        }
