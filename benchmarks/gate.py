"""Does a gate that regresses the benefit of escalating beat the probability threshold?

    python benchmarks/gate.py DATA... [--seeds 3]

The training rows are split in two. Both models learn from each half and answer the other, so every
row has an outcome that is out of fold. Gates are then fitted and judged on those rows by five-fold
cross-validation. No test row is used. Outcomes are kept in --out, so an interrupted run resumes.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_predict

from keras_skim.backend import tf
from keras_skim.data.rows import Rows
from keras_skim.data.sources import load
from keras_skim.data.splits import Splits, hold_out, split
from keras_skim.metrics.confidence import combine
from keras_skim.metrics.tradeoff import TradeOff
from keras_skim.models.word_table import UNKNOWN
from keras_skim.options import Options
from keras_skim.text import pad
from keras_skim.training import settings
from keras_skim.training.classifier import Classifier
from keras_skim.training.gating import Pair
from keras_skim.training.run import seed_everything
from keras_skim.training.starts import default_skim, new_reader
from keras_skim.training.vocabulary import Vocabulary


def inputs(skim: Classifier, texts: list[str], top: Any) -> Any:
    """Return what averaging destroys. A word's evidence is its push on the best label's lead."""
    trunk, found = skim.model.get_layer("trunk"), []
    for start in range(0, len(texts), 256):
        ids = pad(skim.tokenizer.tokenize(texts[start : start + 256]))
        vectors = trunk.get_layer("embedding")(ids)
        with tf.GradientTape() as tape:
            tape.watch(vectors)
            features = trunk.get_layer("hidden")(trunk.get_layer("pooling")(vectors, ids))
            logits = skim.model.get_layer("logits")(features)
            two = tf.gather(logits, top[start : start + 256], batch_dims=1)
            lead = two[:, 0] - two[:, 1]
        for row, evidence in zip(
            ids, np.sum(tape.gradient(lead, vectors) * vectors, 2), strict=True
        ):
            e = evidence[: max(np.count_nonzero(row), 1)]
            halves = e[: len(e) // 2].sum() - e[len(e) // 2 :].sum()
            unknown = np.sum(row == UNKNOWN) / len(e)
            found.append([e.std(), e.max(), e.min(), halves, abs(halves), np.log(len(e)), unknown])
    return np.array(found)


def outcomes(data: Splits, learn: Rows, answer: Rows, seed: int) -> dict[str, Any]:
    """Train on one half, and return the other's outcomes for a skim model with and without halves."""
    seed_everything(seed)
    phrases = {text: data.phrases[text] for text in learn.texts if text in data.phrases}
    half, options = replace(data, train=learn, phrases=phrases, test=answer), Options(seed)
    vocabulary = Vocabulary(half.sentences(), "minilm")
    vocabulary.whiten()
    reader = new_reader(vocabulary, data.labels, settings.DEFAULT_READER, options)
    reader.fit(half.examples(), data.valid, stop_on="loss")
    found, truth = {}, answer.label_ids(data.labels)
    for name, halves in (("plain", False), ("halves", True)):
        how = replace(settings.DEFAULT_SKIM, halves=halves)
        skim = default_skim(vocabulary, learn, data.labels, how, options)
        skim.fit(half.examples(), data.valid, stop_on="loss")
        skim.calibrate(data.valid)
        scores = combine([skim.logits(answer.texts)], [1])
        top = np.argsort(-scores)[:, :2]
        escalated = Pair.combined(skim, reader, data.valid).logits(answer.texts).argmax(1) == truth
        columns = np.take_along_axis(scores, top, 1), top == truth[:, None], escalated
        found[name] = np.column_stack([*columns, inputs(skim, answer.texts, top)])
    return found


def aucs(table: Any, seed: int) -> list[float]:
    """Return the AUC of the threshold, the two regressions and the classifier with their inputs."""
    (best, second), (kept, other, escalated) = table[:, :2].T, table[:, 2:5].T > 0
    extra = (table[:, 5:] - table[:, 5:].mean(0)) / (table[:, 5:].std(0) + 1e-9)
    doubt, benefit, folds = (
        1 - best,
        escalated * 1.0 - kept,
        KFold(5, shuffle=True, random_state=seed),
    )
    # Both regress what is left of the benefit once confidence has explained its part.
    slope = max(doubt @ benefit / (doubt @ doubt), 0.01)
    left = benefit - slope * doubt
    linear = cross_val_predict(Ridge(10), extra * doubt[:, None], left, cv=folds)
    trees = HistGradientBoostingRegressor(
        learning_rate=0.03, max_depth=3, min_samples_leaf=50, early_stopping=False
    )
    boosted = cross_val_predict(trees, np.column_stack([doubt, extra]), left, cv=folds)
    # The control chooses again between the two best labels, or says that neither is right.
    odds = np.log(np.column_stack([best, second, doubt - second]).clip(1e-6))
    choice = np.where(kept, 0, np.where(other, 1, 2))
    model = LogisticRegression(max_iter=1000)
    again = cross_val_predict(
        model, np.column_stack([odds, extra]), choice, cv=folds, method="predict_proba"
    )[:, :2]
    gates = [(gate, kept) for gate in (doubt, slope * doubt + linear, slope * doubt + boosted)]
    gates.append((1 - again.max(1), again.argmax(1) == choice))
    return [100 * TradeOff(gate, right, escalated).auc for gate, right in gates]


def main() -> None:
    """Print each way's mean gain in AUC over its own skim model's threshold, and its error."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/gate"))
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    print("| Data | Ridge | Trees | Control | Halves | Then ridge | Then trees | Then control |")
    for source in given.data:
        gains = []
        for seed in range(given.seeds):
            if not (kept := given.out / f"{source.name}-{seed}.npz").exists():
                data = split(load(source), seed)
                one, two = hold_out(data.train, len(data.train) / 2, seed)
                parts = outcomes(data, one, two, seed), outcomes(data, two, one, seed)
                np.savez(kept, **{n: np.concatenate([p[n] for p in parts]) for n in parts[0]})
            plain, halves = (np.array(aucs(np.load(kept)[n], seed)) for n in ("plain", "halves"))
            gains.append([*(plain[1:] - plain[0]), halves[0] - plain[0], *(halves[1:] - halves[0])])
        errors = np.std(gains, axis=0, ddof=1) / np.sqrt(len(gains))
        cells = (f"{g:+.2f} ± {e:.2f}" for g, e in zip(np.mean(gains, axis=0), errors, strict=True))
        print(f"| {source.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
