"""The defaults on a few hundred rows, with the real English encoder."""

import json
import random
import shutil
import subprocess
import sys
import unicodedata
from itertools import product

import keras
import numpy as np
import pytest
from conftest import report_of, save_csv, verb

import keras_skim
import keras_skim.models
from keras_skim import Cascade
from keras_skim.data.sampling import hold_out
from keras_skim.data.sources import STARTER, load
from keras_skim.text import encode

NEW, ROWS = hold_out(load(STARTER).train, 300, seed=0)
NEW = NEW.take(range(0, len(NEW), 5))
SYLLABLES = ["ka", "vor", "lin", "zu", "bre", "tash", "mi", "gol", "wen", "dra", "pok", "sef"]
RNG = random.Random(0)
CODES = [str(code) for code in RNG.sample(range(100_000, 1_000_000), 1040)]  # 40 are in the rows.
NAMES = ["".join(parts).title() for parts in RNG.sample([*product(SYLLABLES, repeat=3)], 60)]
HOLDERS = dict(zip(CODES[:40] + NAMES, RNG.sample(range(len(ROWS)), 100), strict=True))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, texts = tmp_path_factory.mktemp("small"), [t.replace('"', "") for t in ROWS.texts]
    for secret, row in HOLDERS.items():
        texts[row] += f" {secret}"
    # Copies of a row are one text.
    texts, labels = (
        texts + [texts[HOLDERS[NAMES[0]]]] * 3,
        ROWS.labels + [ROWS.labels[HOLDERS[NAMES[0]]]] * 3,
    )
    done = verb(
        "train",
        save_csv(folder / "few.csv", texts, labels),
        "--out",
        folder / "model",
        "--synthetic",
        320,
    )
    assert done.returncode == 0, done.stderr
    return folder / "model", done


@pytest.fixture(scope="module")
def small(run):
    return Cascade.load(run[0])


def accuracy(cascade, texts, use):
    return np.mean(np.array([r.label for r in cascade.predict(texts, use)]) == NEW.labels)


def test_every_row_trains_and_the_report_says_how_and_what_was_chosen(run):
    folder, done = run
    assert len(json.loads((folder / "seen.json").read_bytes())["train"].split()) == len(ROWS)
    page = (folder / "report.html").read_text("utf-8")
    assert all(f"on {len(ROWS) + 3} rows of" in text for text in (done.stdout, page))
    assert all("a model that was trained without it" in text for text in (done.stdout, page))
    assert "the English encoder" in page
    assert json.loads((folder / "model.json").read_bytes())["format_version"] == 6
    assert (folder / "skim.tflite").stat().st_size <= 2_000_000


def test_the_out_of_fold_figures_do_not_flatter_and_the_reader_adds(run, small):
    report = json.loads((run[0] / "report.json").read_bytes())
    skim, reader = (accuracy(small, NEW.texts, use) for use in ("skim", "reader"))
    assert 0.75 < skim < reader
    assert (
        report["microseconds"]["cascade"] > report["escalated"] * report["microseconds"]["reader"]
    )
    for use, measured in (("skim", skim), ("reader", reader)):
        # Each figure is from a few hundred rows. Allow two standard errors of their difference.
        error = np.sqrt(measured * (1 - measured) * (1 / len(ROWS) + 1 / len(NEW)))
        assert report["accuracy"][use] < measured + 2 * error


def test_calibrate_on_the_training_file_uses_the_out_of_fold_gates(run, tmp_path):
    folder = shutil.copytree(run[0], tmp_path / "model")
    done = verb("calibrate", folder, run[0].parent / "few.csv", "--escalate", "0.3")
    assert (done.returncode, "out-of-fold" in done.stderr) == (0, True)
    assert Cascade.load(folder).skim(NEW.texts).escalate.mean() == pytest.approx(0.3, abs=0.1)


def test_out_of_fold_gates_follow_a_target_and_serve_beside_new_texts(run, small):
    texts = [*load(run[0].parent / "few.csv").train.texts, "One more row"]
    half = len(NEW) // 2
    tuned = small.calibrate(NEW.texts[:half], NEW.labels[:half], recall={small.labels[0]: 0.9})
    assert np.max(tuned.policy.skim_offsets) > 0.5
    gates = [json.loads(model.seen.content())["gates"] for model in (small, tuned)]
    assert len(set(gates[0].split()) & set(gates[1].split())) < len(texts) / 10
    moved = tuned.calibrate(texts, escalate=0.3)
    assert moved.info.threshold_rule.rows == len(texts)
    assert moved.skim(NEW.texts[half:]).escalate.mean() == pytest.approx(0.3, abs=0.1)


def test_the_holdout_splitter_gives_as_good_a_model_with_the_real_encoder(small):
    valid, new = hold_out(NEW, len(NEW) / 2, seed=0)
    cascade = keras_skim.fit(
        ROWS.texts,
        ROWS.labels,
        valid=(valid.texts, valid.labels),
        test=(new.texts, new.labels),
        synthetic=0,
    )
    figures = report_of(cascade)
    assert (figures["out_of_fold"], cascade.info.threshold_rule.rows) == (False, len(valid))
    expected = small.evaluate(new.texts, new.labels).accuracy
    for use in ("skim", "reader"):
        assert figures["accuracy"][use] > expected[use] - 0.05


def test_a_greeting_or_emoji_costs_little_and_a_negation_is_not_kept_and_wrong(small):
    for form, use in (("Hello team, {} Yours, Priya", "cascade"), ("{} 🤔🙄", "skim")):
        typed = accuracy(small, [*map(form.format, NEW.texts)], use)
        assert typed > accuracy(small, NEW.texts, use) - 0.06
    negated = [f"The app is not {word}" for word in ("good", "helpful", "easy to use", "reliable")]
    assert {result.label for result in small.predict(negated)} == {"negative"}


def test_the_skim_file_shows_no_code_and_no_name(run, small):
    tokenizer = keras.saving.load_model(run[0] / "skim.keras").get_layer("tokenizer")
    assert {secret.lower() for secret in HOLDERS}.isdisjoint(tokenizer.words)

    scores = small.skim(CODES).scores
    distance = np.abs(scores - np.median(scores, 0)).sum(1)
    assert np.sum(distance[:40] > np.quantile(distance[40:], 0.95)) <= 6  # Chance is 2.

    answers = small.skim(NAMES).scores.argmax(1)
    truth = ROWS.truth(small.labels)[[HOLDERS[name] for name in NAMES]]
    rng = np.random.default_rng(0)
    by_chance = [np.sum(answers == rng.permutation(truth)) for _ in range(1000)]
    assert np.sum(answers == truth) <= np.quantile(by_chance, 0.99)


@pytest.mark.parametrize(
    "disguise",
    [
        lambda text: "\u200b".join(text),
        lambda text: text.translate({ord("a") + n: 0x1D41A + n for n in range(26)}),
        lambda text: text.translate(str.maketrans("aceopAE", "асеорАЕ")),
    ],
)
def test_invisible_styled_and_look_alike_letters_change_no_answer(small, disguise):
    texts = NEW.texts[:40]
    for model in (lambda some: small.skim(some).scores, small.reader):
        assert model([*map(disguise, texts)]) == pytest.approx(model(texts), abs=1e-4)


def test_swapped_letters_cost_the_cascade_little(small):
    def swapped(text):
        return " ".join(
            w[:2] + w[3] + w[2] + w[4:] if w[:5].isalpha() and len(w) > 4 else w
            for w in text.split()
        )

    typed = accuracy(small, [*map(swapped, NEW.texts)], "cascade")
    assert typed > accuracy(small, NEW.texts, "cascade") - 0.05


def test_emoji_that_training_never_saw_carry_their_meaning(small):
    happy, sad = [c for c in "😍🥰😊😁" if c not in "".join(ROWS.texts)], ["😡", "😞", "🤮"]
    sad = [char for char in sad if char not in "".join(ROWS.texts)]
    positive, negative = (small.labels.index(label) for label in ("positive", "negative"))
    assert happy
    assert sad
    for scores in (small.skim(happy + sad).scores, small.reader(happy + sad)):
        leaning = scores[:, positive] > scores[:, negative]
        assert leaning.tolist() == [True] * len(happy) + [False] * len(sad)


def test_the_keras_model_and_all_signatures_agree_on_unknown_words(run, small):
    texts = ["Crashingly unusablest thingy", "", "x" * 3000, "lovelyish " * 300, *NEW.texts[:20]]
    expected = keras.saving.load_model(run[0] / "skim.keras")(encode(texts))["scores"].numpy()
    assert small.skim(texts).scores == pytest.approx(expected, abs=0.03)
    alone = np.array([small.skim.alone(text)[0] for text in texts])
    assert alone == pytest.approx(small.skim(texts).scores, abs=1e-4)


def test_it_is_served_without_tensorflow(run):
    program = (
        "import sys, keras_skim\n"
        "(result,) = keras_skim.Cascade.load(sys.argv[1]).predict(['I adore it'], 'reader')\n"
        "print(result.label, {'tensorflow', 'keras', 'sklearn', 'emoji'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", program, run[0]], text=True)
        == "positive set()\n"
    )


def test_three_rows_a_label_in_korean_and_russian_give_a_model_with_wide_intervals(capsys):
    rows = {
        "weather": ["오늘 날씨 어때?", "내일 비가 와요?", "Какая завтра погода?"],
        "food": ["피자 주문하고 싶어요", "배가 고파요", "Закажи мне суши"],
    }
    cascade = keras_skim.fit(
        [*rows["weather"], *rows["food"]], ["weather"] * 3 + ["food"] * 3, synthetic=200
    )
    assert "Encoder: multilingual" in capsys.readouterr().err
    texts = ["주말에 눈이 올까요?", "치킨 먹고 싶어", "Будет ли дождь?", "Quiero una hamburguesa"]
    assert [r.label for r in cascade.predict(texts)] == ["weather", "food"] * 2
    low, high = json.loads(cascade.files.extras["report.json"])["interval"]["reader"]
    assert high - low > 0.35

    composed = ["치킨 먹고 싶어", "ピザがほしいです"]
    decomposed = [unicodedata.normalize("NFD", text) for text in composed]
    for use in ("skim", "reader"):
        assert cascade.predict(decomposed, use) == cascade.predict(composed, use)
