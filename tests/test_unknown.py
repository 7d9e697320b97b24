"""Familiarity, and the label for texts that fit no other."""

import json
import random
import string
from dataclasses import replace

import numpy as np
import pytest
from conftest import THINGS, UNKNOWN, oracle, report_of, same, toy_rows, verb
from folders import new_rows
from scipy.special import softmax
from servers import TEXTS, serving

import keras_skim
from keras_skim import Cascade, SkimError
from keras_skim.data.rows import Rows
from keras_skim.options import Options
from keras_skim.policy.answers import Scores
from keras_skim.policy.familiarity import KNOWN_WORD, Familiarity
from keras_skim.policy.fitting import reject_warnings, with_fitted_policy
from keras_skim.policy.outcomes import Outcomes
from keras_skim.training import settings
from keras_skim.training.prepare.must_pass import check_must_pass

SLANG = ["hiya", "thx", "2fa", "ขอบคุณ", "merci bcp"]
PHRASES = {"The map is great": "blame", "kzzq": "blame", "Where is the feed": "other"}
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


def typical(rng, *groups, wordless=0):
    """Return rows that only typicality tells apart. A group is a count, a mean, and if unknown."""
    typicality = np.concatenate([rng.normal(mean, 2, count) for count, mean, _ in groups])
    other = np.concatenate([[unknown] * count for count, _, unknown in groups])
    truth, rows = np.where(other, 2, rng.integers(2, size=len(other))), len(other)
    probabilities = softmax(rng.normal(0, 0.1, (rows, 3)), 1)
    known = KNOWN_WORD * (np.arange(rows) >= wordless)
    skim = Scores(probabilities, np.column_stack([typicality, known]))
    return Outcomes([""] * rows, truth, skim, Scores(probabilities))


def caught_and_lost(*added, **options):
    """Fit on 100 ordinary rows and the added ones, and measure on a fair sample of new texts."""
    rng, shares = np.random.default_rng(0), []
    new = typical(rng, (2000, 20, False), (2000, 15, True))
    for _ in range(20):
        held, chosen = typical(rng, (100, 20, False), *added), Options(unknown="other", **options)
        unknown = new.under(with_fitted_policy(held, [*"ab", "other"], chosen).policy).kept.chosen
        shares.append([unknown[2000:, -1].mean(), unknown[:2000, -1].mean()])
    return np.mean(shares, 0)


def test_labelling_the_hardest_texts_does_not_let_more_unknown_ones_through():
    hardest = (61, 13, True), (7, 12, False), (32, 20, False)
    (before, _), (after, lost) = caught_and_lost(), caught_and_lost(*hardest)
    assert (after > before - 0.05, lost < 0.05) == (True, True)
    assert caught_and_lost(*hardest, reject=0.05)[0] < before - 0.3  # A given share is a limit.


def test_many_unknown_rows_that_overlap_the_others_leave_reject_as_it_is():
    assert caught_and_lost((300, 16, True))[1] < 0.05


@pytest.mark.parametrize("wordless", [0, 13])
def test_a_missed_reject_is_told_with_its_cause(wordless):
    labels, held = (
        ["a", "b", "other"],
        typical(np.random.default_rng(0), (100, 20, False), wordless=wordless),
    )
    lines = reject_warnings(with_fitted_policy(held, labels, Options(unknown="other")), labels)
    assert ["0.05 is missed: 13%" in x and "second language" in x for x in lines] == [True][
        :wordless
    ]


@pytest.fixture(scope="module")
def with_slang():
    """A model whose rows hold words that nothing else has, and with must-pass phrases."""
    texts, labels = toy_rows(200)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(settings, "STUDENT", replace(settings.STUDENT, steps=100))
        return keras_skim.fit(
            texts + SLANG,
            labels + ["praise"] * len(SLANG),
            vectors="none",
            reader=oracle,
            unknown="other",
            must_pass=PHRASES,
            max_size="300KB",
        )


def test_no_training_text_gets_the_unknown_label_from_the_cascade(with_slang, tmp_path):
    typed = SLANG + [f"{text.upper()}!" for text in SLANG]
    assert {result.label for result in with_slang.predict(typed, "skim")} == {"other"}
    with_slang.save(tmp_path)
    (tmp_path / "seen.json").unlink()  # As it is deployed.
    for cascade in (with_slang, Cascade.load(tmp_path, reader=oracle)):
        assert "other" not in {result.label for result in cascade.predict(typed)}
        assert [result.label for result in cascade.predict(["qzxv wkjq"])] == ["other"]
    assert not any(key.encode() in with_slang.files.skim for key in with_slang.policy.known_texts)


def test_a_text_far_longer_than_the_training_texts_is_escalated(with_slang):
    short, long = with_slang.predict(["Where is the map?", "Where is the map? " * 100], "skim")
    assert short.gate < 0.5 < 0.99 < long.gate
    assert long.confidence < short.confidence


def test_must_pass_phrases_hold_on_the_device_also_after_calibrate(with_slang):
    assert report_of(with_slang)["must_pass"] == len(PHRASES)
    tuned = with_slang.calibrate(*new_rows(), recall={"blame": 0.8}, escalate=0.5)
    for cascade in (with_slang, tuned, tuned.calibrate(threshold=-1)):
        results = cascade.predict([f"{text.title()}?" for text in PHRASES])
        assert [(r.label, r.source) for r in results] == [(x, "skim") for x in PHRASES.values()]
    assert cascade.skim(new_rows()[0]).escalate.all()
    with pytest.raises(SkimError, match=r"1 of 2 hold.*'Where is the map'"):
        check_must_pass(with_slang.skim, Rows(["kzzq", "Where is the map"], ["blame", "blame"]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"reject": 0.1}, "Give both"),
        ({"unknown": "other", "reject": 5}, "write 5% as 0.05"),
        ({"unknown": " "}, "empty"),
        ({"must_pass": {"Stop": "other"}}, "must-pass rows have labels that training never saw"),
        ({"must_pass": {"Stop": "blame", "stop!": "praise"}}, "contradict each other: 'stop!'"),
        ({"unknown": "other", "recall": {"other": 0.5}}, "--reject sets"),
    ],
)
def test_options_that_cannot_be_right_are_refused(options, cause):
    with pytest.raises(SkimError, match=cause):
        keras_skim.fit(*toy_rows(60), vectors="none", **options)
