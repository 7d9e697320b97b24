"""Training the decision head, and comparing it with the probability threshold."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from keras_skim.backend import keras, tf
from keras_skim.data.rows import Rows
from keras_skim.data.splits import hold_out
from keras_skim.metrics.intervals import mean_and_error
from keras_skim.metrics.tradeoff import Floats
from keras_skim.models import build_decision_head
from keras_skim.options import Options
from keras_skim.policy.answers import Scores
from keras_skim.policy.outcomes import Outcomes
from keras_skim.policy.policy import READER_ALONE, Policy, Weights
from keras_skim.policy.temperature import fit_weights
from keras_skim.terminal import note
from keras_skim.training import settings
from keras_skim.training.loop.batches import untuned
from keras_skim.training.loop.classifier import Classifier
from keras_skim.training.loop.trainer import fit_until_best
from keras_skim.training.settings import Schedule


@dataclass(frozen=True)
class Pair:
    """A skim model in training, the reader's probabilities, and how the two are combined."""

    skim: Classifier
    read: Callable[[Sequence[str]], Floats]
    weights: Weights = READER_ALONE

    def weighted_on(self, valid: Rows) -> "Pair":
        """Fit the weights, as those of the exported cascade will be."""
        both = self.outcomes(valid)
        reader = self.skim.task.logits(both.reader.probabilities)
        return replace(self, weights=Weights(*fit_weights([both.logits, reader], both.truth)[0]))

    def escalated(self, texts: Sequence[str]) -> Floats:
        """Return the probabilities of an escalated answer."""
        logits = self._policy.combined(self.skim.logits(texts), Scores(self.read(texts)))
        return self.skim.task.probabilities(logits)

    def outcomes(self, rows: Rows) -> Outcomes:
        """Run both models on labelled rows, under the probability threshold's gate."""
        skim, reader = (Scores(read(rows.texts)) for read in (self.skim.probabilities, self.read))
        return Outcomes(rows.texts, self.skim.targets(rows), skim, reader, policy=self._policy)

    @property
    def _policy(self) -> Policy:
        return Policy(self.skim.task.multilabel, weights=self.weights)


def choose_gate(pair: Pair, valid: Rows, options: Options) -> tuple[keras.Model | None, Rows]:
    """Return the decision head, or None for the threshold, and rows to set the threshold on.

    The head learns from half of the validation rows, and is compared on the other half. It reads
    the finished trunk, so the file holds one table whichever gate wins.
    """
    if options.gate == "threshold" or (pair.skim.task.multilabel and not options.gate):
        return None, valid
    gate_train, gate_valid = hold_out(valid, len(valid) / 2, options.seed)
    gate_valid = gate_valid or gate_train  # Only when no label has two validation rows.
    head = train_head(pair, gate_train, gate_train, settings.DEFAULT_GATE)
    gate = np.ravel(head(pair.skim.features(gate_valid.texts)))
    if options.gate == "decision" or head_wins(gate, pair.outcomes(gate_valid)):
        return head, gate_valid
    return None, valid


def train_head(pair: Pair, held_out: Rows, valid: Rows, schedule: Schedule) -> keras.Model:
    """Teach a head which held-out rows only the reader gets right, and stop on `valid`'s AUC.

    It learns on centred features of unit size, without which it needs many epochs to find what the
    skim model's own confidence tells. That scaling then moves into its first layer.
    """
    features = pair.skim.features(held_out.texts)
    centre, scale = features.mean(0), np.sqrt(features.var(0).mean()) + 1e-6
    features, valid_features = (
        (part - centre) / scale for part in (features, pair.skim.features(valid.texts))
    )
    only_reader = (pair.outcomes(held_out).trade_off.benefit > 0).astype(np.float32)
    valid_curve = pair.outcomes(valid).trade_off
    head = build_decision_head(features.shape[1])

    def evaluate() -> tuple[float, str]:
        auc = replace(valid_curve, gate=np.ravel(head(valid_features))).auc
        return auc, f"AUC {auc * 100:.2f}"

    batch_size = schedule.batch_size or len(held_out)
    rows = tf.data.Dataset.from_tensor_slices((features, only_reader))
    batches = untuned(rows.shuffle(len(held_out), pair.skim.seed).repeat().batch(batch_size))
    steps = max(math.ceil(len(held_out) / batch_size), schedule.round_steps)
    loss = keras.losses.BinaryCrossentropy()
    fit_until_best("Gate", head, loss, batches, steps, schedule, evaluate)
    kernel, bias = head.layers[1].get_weights()
    head.layers[1].set_weights([kernel / scale, bias - centre @ kernel / scale])
    return keras.Model(head.input, head.output, name=head.name)  # Saved without its optimizer.


def head_wins(gate: Floats, outcomes: Outcomes) -> bool:
    """Tell whether a head's gates beat the threshold's in AUC by over two standard errors."""
    threshold = outcomes.trade_off
    learned = replace(threshold, gate=gate)
    gain, error = mean_and_error(learned.auc_by_text - threshold.auc_by_text)
    note(
        f"Gate: on other rows, the head's AUC is {learned.auc * 100:.2f} and the threshold's "
        f"{threshold.auc * 100:.2f}, give or take {error * 100:.2f}"
    )
    return gain > error + 1e-9
