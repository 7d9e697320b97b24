"""The policy, which makes answers of the two models' probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from keras_skim.metrics.tradeoff import ESCALATE_EVERYTHING, ESCALATE_NOTHING, Floats
from keras_skim.policy.answers import Answers, Scores
from keras_skim.policy.familiarity import Familiarity, signals
from keras_skim.policy.phrases import phrase_key
from keras_skim.policy.task import Task, logit, sigmoid, task_for

# An unfamiliar text's gate is above this, and the higher the less familiar the text is. It nears 1
# slowly, so that float32 can rank such texts, and a share of them can be escalated.
UNFAMILIAR_GATE = 0.99
_KNOWN = 6.0  # The logit of the familiarity that a training text gets if it would be unknown.


class Weights(NamedTuple):
    """The weight of each model's logits in an escalated answer."""

    skim: float = 0.0
    reader: float = 1.0


READER_ALONE = Weights()
# These stand beside `policy` in `model.json`, since 0.4.0 refuses a key inside it that it lacks.
_SINCE_0_5 = ("usual_length", "must_pass", "known_texts")


class LLMStage(NamedTuple):
    """When a text goes on from the local reader to an LLM, and how the two answers combine.

    Attributes:
        threshold: An escalated text goes on if its `Policy.llm_gate` is above this.
        local_weight: The weight of the logits of the local answer, where the LLM answers too.
        llm_weight: The weight of the LLM's logits.
        gave_labels: The training rows were a log of this LLM's answers.
    """

    threshold: float
    local_weight: float
    llm_weight: float
    gave_labels: bool


@dataclass(frozen=True)
class Policy:
    """Everything that is decided after training, except the threshold.

    The skim file holds its own part of the policy, and `model.json` holds all of it. The
    *ordinary* labels are all but the unknown label.

    Attributes:
        multilabel: A text may have several labels, or none.
        unknown: The last label is the answer to an unfamiliar text.
        learned_unknown: That label had training rows, so the models give it a probability.
        weights: How an escalated answer combines the two models.
        skim_offsets: What is added to each ordinary label's logit on the device. Empty for none.
        reader_offsets: The same for an escalated answer.
        default_offsets: Those two lists as they are without a target for recall or precision.
        skim_familiarity: None in a model of a release before 0.4.0.
        reader_familiarity: Without it, an escalated text keeps the skim model's familiarity.
        head: The gate is a decision head, and not one minus the skim model's confidence.
        escalates_unfamiliar: Unfamiliar texts get the highest gates.
        reject: The share of ordinary texts that may be unfamiliar.
        targets: A record of the targets for recall and precision, and of what they cost.
        llm: The stage after the reader, if there is an LLM behind it.
        usual_length: The most words and pairs that nearly every training text has. The skim file
            is the less sure of a text the further beyond this it goes, and escalates one that is
            twice as long. None for no limit.
        must_pass: How many phrases the skim file answers from a table.
        known_texts: The `phrase_key` of each training text that must never get the unknown label.
            They stay on the server.
    """

    multilabel: bool = False
    unknown: bool = False
    learned_unknown: bool = False
    weights: Weights = READER_ALONE
    skim_offsets: list[float] = field(default_factory=list)
    reader_offsets: list[float] = field(default_factory=list)
    default_offsets: list[list[float]] = field(default_factory=lambda: [[], []])
    skim_familiarity: Familiarity | None = None
    reader_familiarity: Familiarity | None = None
    head: bool = False
    escalates_unfamiliar: bool = False
    reject: float = 0
    targets: dict[str, Any] = field(default_factory=dict)
    llm: LLMStage | None = None
    usual_length: float | None = None
    must_pass: int = 0
    known_texts: frozenset[str] = field(default=frozenset(), repr=False)

    @classmethod
    def from_json(cls, manifest: Mapping[str, Any]) -> Self:
        """Read the policy from the content of `model.json`."""
        parts = dict(manifest.get("policy", {}))
        for name in ("skim_familiarity", "reader_familiarity"):
            parts[name] = parts.get(name) and Familiarity(**parts[name])
        parts["llm"] = parts.get("llm") and LLMStage(**parts["llm"])
        parts |= {name: manifest[name] for name in _SINCE_0_5 if name in manifest}
        parts["known_texts"] = frozenset(str(parts.get("known_texts", "")).split())
        weights = Weights(*(float(manifest["weights"][name]) for name in Weights._fields))
        return cls(**parts, weights=weights)

    def to_json(self) -> dict[str, Any]:
        """Return the entries of `model.json` that hold the policy."""
        parts = asdict(replace(self, known_texts=frozenset()))
        parts["known_texts"] = " ".join(sorted(self.known_texts))
        if stage := parts.pop("llm"):
            parts["llm"] = stage._asdict()
        newer = {name: value for name in _SINCE_0_5 if (value := parts.pop(name))}
        return {"weights": parts.pop("weights")._asdict(), "policy": parts, **newer}

    @property
    def task(self) -> Task:
        """One label a text, or several."""
        return task_for(self.multilabel)

    @property
    def changes_answers(self) -> bool:
        """Whether a release that knows no policy would answer wrongly."""
        return self.multilabel or self.unknown or any(self.skim_offsets + self.reader_offsets)

    @property
    def highest_threshold(self) -> float:
        """The highest threshold that still escalates the texts that always should be."""
        return UNFAMILIAR_GATE if self.escalates_unfamiliar else ESCALATE_NOTHING

    @property
    def lowest_threshold(self) -> float:
        """The lowest threshold that keeps the must-pass phrases on the device. Their gate is 0."""
        return 0 if self.must_pass else ESCALATE_EVERYTHING

    def answers_as(self, other: "Policy") -> bool:
        """Tell whether another policy of the same model gives every text the same outputs."""
        pairs = (self.skim_offsets, other.skim_offsets), (self.reader_offsets, other.reader_offsets)
        return self.head == other.head and all(a == b or not any(a + b) for a, b in pairs)

    def for_another_reader(self) -> Self:
        """Drop what was fitted to the model's own reader."""
        return replace(
            self,
            weights=READER_ALONE,
            reader_offsets=self.skim_offsets,
            reader_familiarity=None,
            llm=None,
        )

    def with_llm_threshold(self, threshold: float) -> Self:
        """Return the policy with another threshold for its LLM, if it has one."""
        stage = self.llm and self.llm._replace(threshold=float(np.float32(threshold)))
        return replace(self, llm=stage)

    def model_labels(self, labels: list[str]) -> list[str]:
        """Return those of the answers' labels that the models give a probability."""
        return labels[:-1] if self.unknown and not self.learned_unknown else labels

    def ordinary_logits(self, model: Scores) -> Floats:
        """Return a model's logits for the ordinary labels."""
        return self.task.logits(model.probabilities[:, : -1 if self.learned_unknown else None])

    def recovered(self, scores: Floats, familiarity: Floats) -> tuple[Floats, Floats]:
        """Recover the ordinary logits, and the familiarity's, from the skim file's outputs."""
        ordinary = scores[:, :-1] if self.unknown else scores
        return self.task.logits_from_scores(ordinary, self.skim_offsets or 0), logit(familiarity)

    def as_scores(self, logits: Floats) -> Scores:
        """Undo `ordinary_logits`. The unknown label's own probability is lost, and becomes 0."""
        return Scores(np.pad(self.task.probabilities(logits), ((0, 0), (0, +self.learned_unknown))))

    def skim_signals(self, skim: Scores) -> Floats:
        """Return the signals that the skim model's familiarity is made of."""
        return self._signals(skim, self.ordinary_logits(skim), np.asarray(skim.typicality))

    def familiar(self, skim: Scores) -> Floats:
        """Return the logit of the skim model's familiarity, or NaN if it has none."""
        if self.skim_familiarity is None:
            return np.full(len(skim.probabilities), np.nan)
        return self.skim_familiarity.logits(self.skim_signals(skim))

    def reader_signals(self, skim: Floats, familiar: Floats, reader: Scores) -> Floats:
        """Return the signals of an escalated answer's familiarity.

        A reader that measures no typicality uses the skim model's familiarity in its place.
        """
        typicality = familiar if reader.typicality is None else reader.typicality
        columns = np.column_stack([typicality, familiar])
        return self._signals(reader, self.combined(skim, reader), columns)

    def combined(self, skim: Floats, reader: Scores) -> Floats:
        """Return the ordinary logits of an escalated answer, before the offsets."""
        return self.weights.reader * self.ordinary_logits(reader) + self.weights.skim * skim

    def kept(self, skim: Floats, familiar: Floats, head: Floats | None = None) -> Answers:
        """Return what the skim file answers, given its ordinary logits and its familiarity's.

        `head` is the output of the decision head, if the model has one.
        """
        answers = self._decide(skim, self.skim_offsets, familiar)
        gate = head if self.head and head is not None else answers.gate
        high = 1 - (1 - UNFAMILIAR_GATE) / (1 + np.abs(familiar))
        unfamiliar = self.escalates_unfamiliar & (familiar < 0)
        return answers._replace(gate=np.where(unfamiliar, high, gate))

    def escalated(
        self, skim: Floats, familiar: Floats, reader: Scores, texts: Sequence[str]
    ) -> Answers:
        """Return the answers that texts get when they are escalated."""
        logits, familiar = self.escalated_logits(skim, familiar, reader)
        if self.known_texts:
            pairs = zip(familiar, texts, strict=True)
            own = [value < 0 and phrase_key(text) in self.known_texts for value, text in pairs]
            familiar = np.where(own, _KNOWN, familiar)
        return self._decide(logits, self.reader_offsets, familiar)

    def escalated_logits(
        self, skim: Floats, familiar: Floats, reader: Scores
    ) -> tuple[Floats, Floats]:
        """Return the ordinary logits of those answers before the offsets, and the familiarity's."""
        logits, known = self._local_logits(skim, familiar, reader)
        if self.llm is None or reader.llm is None:
            return logits, known
        asked = self._llm_gate(logits, known) > self.llm.threshold
        asked &= ~np.isnan(reader.llm[:, 0])
        _, local_weight, llm_weight, _ = self.llm
        both = local_weight * logits + llm_weight * self.ordinary_logits(Scores(reader.llm))
        if self.learned_unknown:  # The LLM is offered the unknown label, so it decides on that.
            known = np.where(asked, -self.task.margins(self.task.logits(reader.llm))[:, -1], known)
        return np.where(asked[:, None], both, logits), known

    def llm_gate(self, skim: Floats, familiar: Floats, reader: Scores) -> Floats:
        """Return how near each escalated answer is to being another one: 0.5 for a tie."""
        return self._llm_gate(*self._local_logits(skim, familiar, reader))

    def _llm_gate(self, logits: Floats, familiar: Floats) -> Floats:
        # Targets leave this gate alone, as they do not move the default offsets.
        margin = np.abs(self.task.margins(logits + (self.default_offsets[1] or 0))).min(1)
        if self.learned_unknown:
            return sigmoid(-np.where(familiar < 0, -familiar, np.minimum(margin, familiar)))
        # An LLM that is not offered the unknown label cannot take it back.
        return np.where(self.unknown & (familiar < 0), ESCALATE_EVERYTHING, sigmoid(-margin))

    def _local_logits(
        self, skim: Floats, familiar: Floats, reader: Scores
    ) -> tuple[Floats, Floats]:
        if self.reader_familiarity:
            familiar = self.reader_familiarity.logits(self.reader_signals(skim, familiar, reader))
        return self.combined(skim, reader), familiar

    def _signals(self, model: Scores, logits: Floats, typicality: Floats) -> Floats:
        unknown = model.probabilities[:, -1] if self.learned_unknown else None
        return signals(self.task, logits, typicality, unknown)

    def _decide(self, logits: Floats, offsets: list[float], familiar: Floats) -> Answers:
        scores, chosen, doubt = self.task.decide(
            logits, offsets or 0, familiar if self.unknown else None
        )
        return Answers(scores, chosen, sigmoid(familiar), doubt)
