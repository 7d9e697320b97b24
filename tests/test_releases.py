"""Models that earlier releases saved. Each zip also holds that release's own answers."""

import json

import keras
import pytest
from chat_api import chat
from conftest import oracle, same, verb
from fake_server import faking
from folders import RELEASES, new_table, unpacked

import keras_skim.models  # noqa: F401
from keras_skim import Cascade, Result
from keras_skim.policy.answers import Scores
from keras_skim.text import encode

# Each release, and the Keras models that it holds.
SAVED = {
    "0.1.0": {"skim", "reader"},
    "0.2.0-bilstm": {"skim", "reader"},
    "0.2.0-transformer": {"skim"},
    "0.2.0-function": {"skim"},
    "0.3.0-encoder": {"skim"},
    "0.4.0-unknown": {"skim"},
    "0.4.0-multilabel": {"skim"},
    "0.4.0-llm": {"skim"},
    "0.5.0-chain": {"skim"},
    "0.6.0-encoder": {"skim"},  # The encoder is in stages.
    "0.4.0-paper": {"skim", "reader"},  # A decision head on its own trunk, and a promise.
    "0.4.0-function": {"skim"},  # The unknown label has training rows.
    "0.4.0-transformer": {"skim"},  # A decision head on the shared trunk.
}


@pytest.fixture
def llm_url(own_cache):
    with faking(chat) as llm:
        yield llm.url


def opened(folder, llm_url=None):
    kind = json.loads((folder / "model.json").read_bytes()).get("reader")
    return Cascade.load(folder, reader=oracle if kind == "function" else None, llm_url=llm_url)


def answers(folder):
    expected = json.loads((folder / "expected.json").read_bytes())
    rows = expected.values()  # Before 0.4.0 they had no familiarity and no list of labels.
    return list(expected), [
        Result(*[*row, None, row[:1]] if len(row) == 4 else row) for row in rows
    ]


def test_every_zip_is_tested():
    assert {path.stem for path in RELEASES.glob("*.zip")} == set(SAVED)


@pytest.mark.parametrize("release", SAVED)
def test_a_model_gives_the_answers_of_its_release_also_once_it_is_saved_again(
    release, tmp_path, llm_url
):
    old = unpacked(release, tmp_path / "old")
    texts, expected = answers(old)
    assert {result.source for result in expected} == {"skim", "reader"}
    opened(old).save(tmp_path / "copy")
    for cascade in (opened(old, llm_url), opened(tmp_path / "copy", llm_url)):
        assert same([cascade.predict([text])[0] for text in texts], expected)
        # A transformer's int8 ranges depend a little on the texts that share its sequence.
        rounding = 0.005 if cascade.info.reader in ("transformer", "encoder", "local+llm") else 1e-5
        assert [(r.label, r.source, r.confidence) for r in cascade.predict(texts)] == [
            (r.label, r.source, pytest.approx(r.confidence, abs=rounding)) for r in expected
        ]
    versions = (json.loads((f / "model.json").read_bytes()) for f in (old, tmp_path / "copy"))
    assert len({manifest["format_version"] for manifest in versions}) == 1


@pytest.mark.parametrize("release", SAVED)
def test_its_keras_models_load_and_match_its_files(release, tmp_path):
    texts, _ = answers(unpacked(release, tmp_path / "old"))
    (cascade := opened(tmp_path / "old")).save(tmp_path / "copy")
    models = {p.stem: keras.saving.load_model(p) for p in (tmp_path / "copy").glob("*.keras")}
    assert set(models) == SAVED[release]
    skimmed = models["skim"](encode(texts))
    shipped = cascade.skim(texts)
    logits, _ = cascade.policy.recovered(shipped.scores, shipped.familiarity)
    scores = cascade.policy.task.probabilities(logits)
    kept = ~(shipped.familiarity < 0.5)  # The unknown label can leave the others no probability.
    own = cascade.policy.ordinary_logits(Scores(skimmed["scores"].numpy()))
    assert cascade.policy.task.probabilities(own)[kept] == pytest.approx(scores[kept], abs=0.02)
    if "reader" in models:
        read = keras.ops.softmax(models["reader"](encode(texts))).numpy()
        assert read == pytest.approx(cascade.reader(texts), abs=0.02)


@pytest.mark.parametrize("release", SAVED)
def test_its_threshold_can_be_moved_and_moved_back(release, tmp_path):
    folder = unpacked(release, tmp_path / "old")
    before = opened(folder)
    assert verb("calibrate", folder, new_table(tmp_path), "--escalate", "0.9").returncode == 0
    assert opened(folder).info.threshold < before.info.threshold
    assert verb("calibrate", folder, "--threshold", before.info.threshold).returncode == 0
    assert opened(folder).files.skim == before.files.skim
