"""Familiarity, and the label for texts that fit no other."""

import json
import random
import string

import numpy as np
import pytest
from conftest import THINGS, UNKNOWN, report_of, same, toy_rows, verb
from folders import new_rows
from servers import TEXTS, serving

import keras_skim
from keras_skim import Cascade, SkimError
from keras_skim.policy.familiarity import KNOWN_WORD, Familiarity

RNG = random.Random(0)
LETTERS = [
    " ".join("".join(RNG.choices(string.ascii_lowercase, k=7)) for _ in "ab") for _ in range(40)
]
STRANGE = ["", "   ", "\n\t", "?!", "หนังสนุกมาก", "فيلم رائع", "영화 좋아요", *LETTERS]


@pytest.mark.parametrize("use", ["skim", "reader"])
def test_empty_text_random_letters_and_other_scripts_are_unfamiliar(released, cascade, use):
    for model in (released, cascade):
        familiarity = np.array([result.familiarity for result in model.predict(STRANGE, use)])
        assert familiarity[:7].max() < 0.5
        assert np.mean(familiarity < 0.5) > 0.9


def test_an_unfamiliar_text_is_escalated_and_ordinary_ones_are_familiar(cascade):
    assert {result.source for result in cascade.predict(STRANGE)} == {"reader"}
    assert np.mean(cascade.skim(toy_rows(500, seed=4)[0]).familiarity < 0.5) < 0.05


@pytest.mark.parametrize("rows", [60, 300, 2000])
@pytest.mark.parametrize("reject", [0.02, 0.05, 0.2])
def test_the_share_of_new_ordinary_texts_that_is_lost_is_seldom_above_reject(rows, reject):
    rng = np.random.default_rng(0)

    def signals(count):
        spreads = rng.normal([0.8, 4, 20], [0.1, 1, 3], (count, 3))
        return np.column_stack([spreads, np.full(count, KNOWN_WORD)])

    new = signals(100_000)
    fitted = (Familiarity.fit(signals(rows), 5, reject, of_skim=True) for _ in range(100))
    lost = np.array([np.mean(familiarity.logits(new) < 0) for familiarity in fitted])
    assert np.mean(lost > reject) <= 0.25
    assert rows < 300 or lost.mean() > reject / 2  # It does not waste what it may lose.


def test_a_share_of_texts_can_be_escalated_though_all_are_unfamiliar(released):
    texts = [
        f"{text} {RNG.choice(LETTERS)} {RNG.choice(LETTERS)}" for text in TEXTS if len(text) < 40
    ]
    skimmed = released.skim(texts)
    assert np.quantile(skimmed.familiarity, 0.25) < 1e-6
    moved = released.calibrate(texts, escalate=0.2, unseen=True)
    assert moved.skim(texts).escalate.mean() == pytest.approx(0.2, abs=0.02)


def test_a_promise_that_needs_no_reader_still_escalates_unfamiliar_texts(cascade):
    moved = cascade.calibrate(*new_rows(), max_loss=0.5)
    assert moved.skim(new_rows()[0]).escalate.mean() < 0.05
    assert moved.skim(STRANGE).escalate.all()


def test_an_app_that_takes_the_highest_score_gets_the_unknown_label():
    cascade = Cascade.load(UNKNOWN)
    assert (cascade.skim.info["format_version"], cascade.labels[-1]) == (1, "other")
    skimmed = cascade.skim([*STRANGE, *TEXTS, "I forgot my password"])
    assert ((skimmed.scores.argmax(1) == 3) == (skimmed.familiarity < 0.5)).all()
    assert skimmed.scores.sum(1) == pytest.approx(1, abs=1e-5)
    assert skimmed.scores.argmax(1)[[0, -1]].tolist() == [3, 1]


def test_the_server_the_command_and_a_fallback_all_give_it():
    texts, local = ["My refund never came.", "qzxv wkjq", " "], Cascade.load(UNKNOWN)
    printed = verb("predict", UNKNOWN, *texts, "--json", "--scores").stdout.splitlines()
    assert [json.loads(line)["labels"] for line in printed] == [["billing"], ["other"], ["other"]]
    assert list(json.loads(printed[0])["scores"]) == local.labels
    with serving(model=UNKNOWN) as served, Cascade.load(UNKNOWN, served.url) as client:
        for scores in (False, True):
            assert same(*(c.predict(texts, "reader", scores=scores) for c in (client, local)))
        assert (
            served.metric("keras_skim_answers_total", label="other", familiarity="unfamiliar") == 4
        )
        assert (
            served.metric("keras_skim_answers_total", label="billing", familiarity="familiar") == 2
        )
        served.stop()
        assert [(r.label, r.source) for r in client.predict(texts[1:])] == [
            ("other", "fallback")
        ] * 2


@pytest.mark.usefixtures("tiny")
def test_rows_of_the_unknown_label_are_learned_from_and_few_ordinary_texts_are_lost():
    """These unknown texts have only words that the others have, so nothing else can tell them."""
    others = [f"The {a} is the {b}, where is the {a}?" for a in THINGS for b in THINGS]
    texts, labels = toy_rows(400)
    cascade = keras_skim.fit(texts + others[:60], labels + ["Other"] * 60, unknown="other")
    assert [label.lower() for label in cascade.labels] == ["blame", "praise", "question", "other"]
    unknown, new = cascade.labels[-1], toy_rows(500, seed=6)[0]
    for use in ("skim", "cascade", "reader"):
        assert np.mean([r.label == unknown for r in cascade.predict(others[60:], use)]) > 0.8
        assert np.mean([r.label == unknown for r in cascade.predict(new, use)]) <= 0.07
    assert report_of(cascade)["unfamiliar"]["caught"]["cascade"] > 0.8


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"reject": 0.1}, "Give both"),
        ({"unknown": "other", "reject": 5}, "write 5% as 0.05"),
        ({"unknown": " "}, "empty"),
        ({"unknown": "other", "recall": {"other": 0.5}}, "--reject sets"),
    ],
)
def test_options_that_cannot_be_right_are_refused(options, cause):
    with pytest.raises(SkimError, match=cause):
        keras_skim.fit(*toy_rows(60), vectors="none", **options)
