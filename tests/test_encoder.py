"""Choosing the sentence encoder, and the heads on it. Most tests use a tiny one."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import report_of, save_csv, toy_rows, verb

import keras_skim
from keras_skim import interpreter
from keras_skim.data import splits
from keras_skim.data.sources import STARTER, load
from keras_skim.options import Options
from keras_skim.policy.task import SINGLE_LABEL
from keras_skim.pretrained.encoders import ENGLISH, MULTILINGUAL, choose_encoder
from keras_skim.readers.kernel import Anchors
from keras_skim.readers.sentence_encoder import FrozenEncoder
from keras_skim.text.look_alikes import look_alikes
from keras_skim.text.normalization import Normalizer, emoji_names
from keras_skim.training import settings
from keras_skim.training.prepare.encoder import Encoder
from keras_skim.training.reader import kernel_ridge
from keras_skim.training.reader.kernel_ridge import Sample, fit_head

ENGLISH_TEXTS = load(STARTER).train.texts[:200]
NEW_TEXTS, NEW_LABELS = toy_rows(200, seed=5)


@pytest.mark.parametrize(
    "foreign",
    [
        "¿Dónde está el paquete que compré ayer?",
        "Meine Bestellung wurde leider nicht geliefert",
        "Saya ingin membatalkan pesanan kemarin",
        "Não consigo entrar na minha conta hoje",
        "我的外卖还没到",
        "Где заказ?",
    ],
)
def test_a_tenth_of_the_texts_in_another_language_takes_the_multilingual_encoder(foreign):
    assert choose_encoder(ENGLISH_TEXTS + [foreign] * 22)[0] is MULTILINGUAL


def test_english_with_names_links_and_emoji_keeps_the_english_encoder():
    noisy = [f"@zqxuser {text} #blessedaf https://t.co/xyzq 😍" for text in ENGLISH_TEXTS]
    assert choose_encoder([*noisy, "Где заказ?"])[0] is ENGLISH


def test_without_a_network_the_error_names_the_way_around(tmp_path):
    offline = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    data = save_csv(tmp_path / "few.csv", *toy_rows(30))
    done = verb("train", data, "--out", tmp_path / "model", env=offline)
    assert (done.returncode, "--vectors none" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    "given",
    [
        {"vectors": "none"},
        {"pooling": "max"},
        {"recipe": "paper"},
        {"reader": "bilstm"},
        {"teacher": "a/b"},
    ],
)
def test_an_option_of_the_bilstm_asks_for_no_encoder(given):
    assert Options().wants_encoder
    assert not Options(**given).wants_encoder


def test_the_normalizer_undoes_disguises_and_leaves_russian_and_known_words():
    plain = Normalizer(look_alikes(["hello"]), emoji_names(), {"form", "from", "prize"})
    assert plain("𝐀 frее pr\u200bzie form👍🏽") == "A free prize form thumbs up "
    assert plain("Это сор") == "Это сор"


def clusters(count, seed, signals=(2, 2)):
    """Return rows whose label moves each stage's mean state by that stage's signal."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=count)
    means = np.eye(8)[labels, None] * np.c_[[*signals]] + rng.normal(size=(count, len(signals), 8))
    texts = [f"word{rng.integers(50)} other" for _ in labels]
    return Sample(texts, means.astype(np.float32), np.eye(3, dtype=np.float32)[labels])


def test_a_folds_head_does_not_depend_on_that_folds_labels(monkeypatch):
    monkeypatch.setattr(kernel_ridge, "_best_settings", lambda *_: (2, (0.5, 0.1, 1, 0)))
    rows, folds = clusters(90, 0), np.arange(90) % 3
    relabelled = rows.targets.copy()
    relabelled[folds == 1] = relabelled[folds == 1][::-1]
    first, second = (
        fit_head(sample, folds, 4, SINGLE_LABEL).logits(rows.texts, rows.means)
        for sample in (rows, rows._replace(targets=relabelled))
    )
    assert (np.abs(first - second).max((0, 2)) < 0.01).tolist() == [False, True, False, False]


def test_few_anchors_stand_for_many_rows(monkeypatch):
    rows, new = clusters(1500, 0), clusters(1000, 2)
    monkeypatch.setattr(kernel_ridge, "_MOST_ANCHORS", 100)
    head = fit_head(rows, np.full(1500, splits.NO_FOLD), 1, SINGLE_LABEL)
    assert head.dual.shape == (100, 1, 3)
    assert np.mean(head.logits(new.texts, new.means)[:, 0].argmax(1) == new.targets.argmax(1)) > 0.9


@pytest.mark.parametrize(
    ("count", "signals", "depth"),
    [(300, (2, 2, 0, 0), 2), (300, (0, 1, 3, 3), 4), (300, (0, 0, 3, 0), 3), (60, (2, 2, 0, 0), 4)],
)
def test_the_head_keeps_the_stages_that_enough_rows_show_to_help(count, signals, depth):
    rows = clusters(count, 0, signals)
    rows = rows._replace(texts=[f"{n * 7919:x}" for n in range(count)])
    assert fit_head(rows, np.full(count, splits.NO_FOLD), 1, SINGLE_LABEL).depth == depth


def test_a_texts_states_do_not_depend_on_the_others_or_on_later_stages(tiny_source):
    rng, words = np.random.default_rng(0), ["the", "map", "is", "great"]
    texts = [" ".join(rng.choice(words, rng.integers(50))) for _ in range(150)]
    encoder = Encoder(tiny_source)
    together = encoder.encode(texts)
    alone = np.concatenate([encoder.encode([text]) for text in texts])
    np.testing.assert_allclose(together, alone, atol=0.05)
    np.testing.assert_array_equal(encoder.encode(texts, depth=1), together[:, :1])


def test_one_text_shares_the_same_terms_with_the_anchors_as_it_does_in_a_list():
    anchors = Anchors.fit(ENGLISH_TEXTS, np.random.default_rng(0).random((200, 8), np.float32))
    texts = [*ENGLISH_TEXTS[:5], *NEW_TEXTS[:20], "", "zzqx", "好吃 " * 9, "app " * 2_000]
    alone = np.concatenate([anchors.shared_terms([text]) for text in texts])
    assert alone == pytest.approx(anchors.shared_terms(texts), abs=1e-5)
    assert alone.diagonal()[:5] == pytest.approx(1, abs=1e-5)


def test_threads_change_no_state_and_make_a_bounded_number_of_interpreters(
    tiny_source, monkeypatch
):
    frozen, made = Encoder(tiny_source).frozen, []
    expected = FrozenEncoder(frozen.stages, frozen.arrays)(ENGLISH_TEXTS).means
    monkeypatch.setattr(interpreter, "MOST_AT_ONCE", 2)
    plain = interpreter.Interpreter
    monkeypatch.setattr(interpreter, "Interpreter", lambda **x: made.append(1) or plain(**x))
    shared = FrozenEncoder(frozen.stages, frozen.arrays, threads=3)
    with ThreadPoolExecutor(6) as pool:
        for encoded in pool.map(shared, [ENGLISH_TEXTS] * 6):
            assert np.array_equal(encoded.means, expected)
    assert len(frozen.stages) <= len(made) <= 2 * len(frozen.stages)


def test_a_damaged_file_in_the_cache_is_made_again(tiny_source, own_cache):
    expected = Encoder(tiny_source).encode(["the map is great"])
    (path,) = own_cache.glob("encoders/*")
    whole = path.read_bytes()
    for damaged in (whole[: len(whole) // 2], whole[:99] + b"!" + whole[100:]):
        path.write_bytes(damaged)
        assert (Encoder(tiny_source).encode(["the map is great"]) == expected).all()
        assert path.read_bytes() != damaged


def test_a_cache_that_cannot_be_written_names_its_variable(tiny_source, own_cache):
    own_cache.write_text("A file, where the folder should be.")
    with pytest.raises(keras_skim.SkimError, match="KERAS_SKIM_CACHE"):
        Encoder(tiny_source)


@pytest.mark.usefixtures("tiny")
def test_random_labels_are_measured_at_chance_and_a_seed_gives_the_same_files():
    texts = toy_rows(200)[0] * 2
    labels = np.random.default_rng(0).choice(["a", "b"], 200).tolist() * 2
    first, again = (keras_skim.fit(texts, labels) for _ in range(2))
    assert max(report_of(first)["accuracy"].values()) < 0.61
    assert (first.files.skim, first.files.reader) == (again.files.skim, again.files.reader)


@pytest.mark.usefixtures("tiny")
def test_given_parts_and_the_promise_keep_their_own_rows():
    test = [f"{text} today" for text in NEW_TEXTS], NEW_LABELS
    cascade = keras_skim.fit(
        *toy_rows(400), test=test, max_loss=0.05, unlabelled=["a great big map"]
    )
    seen, rule = json.loads(cascade.files.extras["seen.json"]), cascade.info.threshold_rule
    assert len(seen["train"].split()) == 400 - rule.rows + 1
    assert set(seen["train"].split()).isdisjoint(seen["calibration"].split())
    assert (report_of(cascade)["rows"], report_of(cascade)["out_of_fold"]) == (200, False)


@pytest.mark.usefixtures("tiny", "quick")
def test_too_much_text_to_encode_gets_the_bilstm(monkeypatch):
    monkeypatch.setattr(settings, "MOST_PIECES", 100)
    cascade = keras_skim.fit(*toy_rows(400))
    assert cascade.info.reader == "bilstm"
    assert report_of(cascade)["notes"][0].startswith("Reader: the BiLSTM, since")
