"""What a teacher is given to label, how its answers are kept, and that they help."""

import json
from contextlib import closing
from itertools import chain

import numpy as np
import pytest
from conftest import RARE, THINGS, oracle, save_csv, toy_rows
from hypothesis import given
from hypothesis import strategies as st

import keras_skim
from keras_skim import SkimError
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.sources import from_columns, load_unlabelled
from keras_skim.data.splits import split
from keras_skim.readers import FunctionReader
from keras_skim.readers.cached import CachedReader
from keras_skim.training.distill.augmentation import augmented
from keras_skim.training.prepare import unlabelled
from keras_skim.training.prepare.data import TrainingData
from keras_skim.training.prepare.unlabelled import cut_like, with_unlabelled, without_overlap

SHORT = ["A sentence of about this length, and no more."] * 9
QUOTE = "The kind of disaster that has to be seen to be believed."


def test_long_texts_are_cut_into_sentences_and_short_ones_are_not():
    review = (
        "I came for the stars and stayed for the score. No! Really.<br /><br />" + "好看。" * 40
    )
    first, later = cut_like([review, "Fine. Just fine.", "fine.  JUST fine.", "..."], SHORT)
    assert first == ["I came for the stars and stayed for the score.", "fine.  JUST fine."]
    assert later[0].startswith("No! Really. 好看。")


@given(st.text("ab .\n", max_size=900))
def test_no_piece_is_long_and_none_has_invented_words(text):
    for piece in chain(*cut_like([text], SHORT)):
        assert len(piece) <= 150
        assert "".join(piece.split()) in "".join(text.split())


def test_texts_that_quote_a_held_out_text_are_dropped():
    texts = [
        "I'd say it's THE KIND of disaster that has to be seen, folks",
        "brilliant!!",
        "这家店的外卖送得真的很快而且饭菜还是热的啊",
        "It has to be seen to be fair.",
        "Brilliant acting.",
    ]
    assert without_overlap(["मेरा पैसा"], ["मारो पैसे"])  # Only their vowel signs differ.
    held_out = [QUOTE, "Brilliant.", "我觉得外卖送得真的很快而且饭菜还是热的"]
    assert without_overlap(texts, held_out) == texts[3:]


def test_more_unlabelled_text_than_the_limit_is_sampled_with_a_note(monkeypatch):
    monkeypatch.setattr(unlabelled, "MOST_CHARS", 5_000)
    data = with_unlabelled(
        TrainingData.of(split(from_columns(*toy_rows(99)), 0)),
        [f"text {n:05}" for n in range(5000)],
        0,
    )
    assert len(data.unlabelled) == pytest.approx(500, abs=80)
    assert "a sample of" in data.notes[-1]


def test_a_txt_file_stays_one_text_a_line_beside_a_named_column(tmp_path):
    (tmp_path / "more.txt").write_text("one, two\n\nthree\n")
    table = save_csv(tmp_path / "more.csv", ["four"], ["x"])
    named = ReadOptions(text_column="text")
    assert load_unlabelled([str(tmp_path / "more.txt"), str(table)], named).texts == [
        "one, two",
        "three",
        "four",
    ]


def test_variations_are_new_seeded_and_made_of_the_texts_own_words():
    texts = toy_rows(50)[0]
    made = augmented(texts, 200, seed=1)
    assert made == augmented(texts, 200, seed=1) != augmented(texts, 200, seed=2)
    assert len(set(made) - set(texts)) == len(made) > 150
    assert set(" ".join(made).split()) <= set(" ".join(texts).split())
    assert len(augmented(["很好吃", "送得太慢了"], 40, seed=0)) > 10


def test_an_interrupted_labelling_resumes_and_the_cache_holds_no_text(own_cache):
    texts, asked = [f"secret {number}" for number in range(3000)], []

    def read(some):
        if len(asked) == 1024 and not resumed:
            raise KeyboardInterrupt
        asked.extend(some)
        return [{"a": int(text.split()[1]) / 3000} for text in some]

    def labelled(content, some):
        reader = FunctionReader(read, ["a", "b"])
        reader.content = content
        with closing(CachedReader(reader, persistent=True)) as cached:
            return cached(some)

    resumed = False
    with pytest.raises(KeyboardInterrupt):
        labelled(b"a reader", texts)
    resumed = True
    assert labelled(b"a reader", texts)[:, 0] * 3000 == pytest.approx(range(3000))
    assert asked == texts
    (kept,) = own_cache.glob("teachers/*")
    assert b"secret" not in kept.read_bytes()
    labelled(b"another reader", texts[:1])
    assert asked == [*texts, texts[0]]
    kept.write_text("not a database" * 99)
    # A damaged cache is made again.
    assert labelled(b"a reader", texts[:3])[:, 0] * 3000 == pytest.approx(range(3))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"unlabelled": ["text"], "teacher": "none"}, "no --teacher none"),
        ({"unlabelled": ["", " "]}, "all empty"),
        ({"unlabelled": "more.txt"}, "no file or folder"),
        ({"reader": "a/model", "recipe": "paper"}, "paper recipe"),
        ({"reader": 3}, "a name, a folder or a function"),
    ],
)
def test_options_that_cannot_teach_are_refused(options, cause):
    with pytest.raises(SkimError, match=cause):
        keras_skim.fit(*toy_rows(60), vectors="none", **options)


def test_without_a_teacher_the_reader_labels_unlabelled_text(quick):
    more = [f"{text} again" for text in toy_rows(300, seed=5)[0]]
    cascade = keras_skim.fit(*toy_rows(600), vectors="none", unlabelled=more, gate="threshold")
    assert cascade.info.settings["taught"] == ["skim"]
    assert 200 < cascade.info.settings["unlabelled"] <= 300


def test_a_teacher_that_is_no_better_than_a_bag_of_words_teaches_nothing(quick, capsys):
    def guessing(texts):
        return [["praise", "blame", "question"][len(text) % 3] for text in texts]

    cascade = keras_skim.fit(*toy_rows(300), vectors="none", reader=oracle, teacher=guessing)
    assert "it teaches nothing" in capsys.readouterr().err
    assert cascade.info.settings["taught"] == []


def test_teaching_makes_both_models_better_on_new_texts(cascade, quick, own_cache):
    """`cascade` had no teacher, but more labelled rows and longer schedules."""

    def truth(texts):
        return [next(iter(answer)) for answer in oracle(texts)]

    held_out, asked = toy_rows(1100)[0][900:], []
    traffic = [f"The {a} {b} is {word}." for a in THINGS for b in THINGS for word in RARE]
    taught = keras_skim.fit(
        *toy_rows(900),
        test=(held_out, truth(held_out)),
        vectors="none",
        teacher=lambda texts: asked.extend(texts) or oracle(texts),
        unlabelled=[*traffic, *(text.upper() for text in held_out)],
    )
    new = [f"The {a} {b} menu feed map is {word}." for a in THINGS for b in THINGS for word in RARE]
    assert not set(new) & set(asked)

    def accuracies(model):
        scores = model.skim(new).scores, model.reader(new)
        return [np.mean(np.array(model.labels)[s.argmax(1)] == truth(new)) for s in scores]

    assert max(accuracies(cascade)) <= 0.6 < 0.95 <= min(accuracies(taught))
    assert taught.info.settings["taught"] == ["skim", "reader"]
    assert not {text.lower() for text in asked} & {text.lower() for text in held_out}
    notes = json.loads(taught.files.extras["report.json"])["notes"]
    assert any("more that overlap the held-out rows" in note for note in notes)
    assert not own_cache.exists()
