"""`calibrate --max-loss --no-labels`, which bounds the disagreement with the reader."""

import shutil

import numpy as np
import pytest
from conftest import verb
from folders import new_rows
from scipy.stats import binomtest

from keras_skim import Cascade
from keras_skim.readers import FunctionReader

TRAFFIC = new_rows(4000)[0]


def test_the_bound_fails_at_most_one_time_in_twenty(cascade):
    """The traffic is the population, from which each trial draws its sample."""
    read = dict(zip(TRAFFIC, cascade.predict_proba(TRAFFIC, "reader"), strict=True))
    recorded = FunctionReader(lambda texts: [read[text] for text in texts], cascade.labels)
    model = Cascade.from_files(cascade.files, recorded)
    skimmed = model.skim(TRAFFIC)
    differs = skimmed.scores.argmax(1) != model.predict_proba(TRAFFIC, "reader").argmax(1)
    assert differs.mean() > 0.05
    rng, losses = np.random.default_rng(0), []
    for _ in range(200):
        sample = [TRAFFIC[row] for row in rng.integers(len(TRAFFIC), size=400)]
        losses.append(
            np.mean(
                differs
                & (
                    skimmed.gate
                    <= model.calibrate(
                        sample, max_loss=0.03, no_labels=True, unseen=True
                    ).info.threshold
                )
            )
        )
    assert binomtest(int(np.sum(np.array(losses) > 0.03)), 200, 0.05, "greater").pvalue > 0.05
    assert np.mean(losses) > 0.01  # It does keep some doubtful texts.


@pytest.mark.parametrize(
    ("count", "status", "words"),
    [(600, 0, "another answer than the reader's"), (20, 2, "at least 59")],
)
def test_the_command_takes_plain_texts_if_they_are_enough(model, tmp_path, count, status, words):
    (tmp_path / "traffic.txt").write_text("\n".join(TRAFFIC[:count] * 3), "utf-8")
    copy = shutil.copytree(model, tmp_path / "copy")
    done = verb("calibrate", copy, tmp_path / "traffic.txt", "--max-loss", "0.05", "--no-labels")
    assert (done.returncode, words in done.stdout + done.stderr) == (status, True)
