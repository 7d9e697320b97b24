"""`suggest`: which texts it chooses, the groups that it finds, and the table that it writes."""

import csv
import json
import os
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from chat_api import chat
from click.testing import CliRunner
from conftest import RELEASED, THINGS, save_csv, toy_rows, verb
from fake_server import faking
from folders import RELEASES, new_rows, unpacked
from hypothesis import given
from hypothesis import strategies as st

from keras_skim import Cascade, SkimError
from keras_skim.data.capture import Capture
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.sources import load
from keras_skim.policy.seen import Seen
from keras_skim.predict import predict
from keras_skim.readers import ChainReader
from keras_skim.suggest import suggest
from keras_skim.suggestion import traffic
from keras_skim.suggestion.grouping import poorly_fitting_groups, typical_words
from keras_skim.suggestion.selection import by_usefulness
from keras_skim.text.near_copies import near_copy_groups

pytestmark = pytest.mark.usefixtures("own_cache")
TEXTS = new_rows(200)[0]
PLACES = ["airport", "station", "hotel", "office", "harbour", "museum", "school", "stadium"]
TAXIS = [f"{ask} a taxi to {x}" for ask, x in product(["book", "order", "call"], PLACES)]
DIFFERENT = ["A dull mess", "Où est la gare ?", "这部电影很好看", "मुझे यह पसंद है", "🎉", "Pure joy"]


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return Cascade.load(unpacked("0.4.0-unknown", tmp_path_factory.mktemp("toy")))


def lines_file(path, texts):
    path.write_text("\n".join(texts), "utf-8")
    return path


def run(*arguments):
    return CliRunner().invoke(suggest, [*map(str, arguments)], catch_exceptions=False)


def table(path, separator=","):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [*csv.reader(file, delimiter=separator)]


def filled_in(path, labels, separator=",", encoding="utf-8-sig"):
    """Save the table again as a spreadsheet does, with labels in its first rows."""
    header, *rows = table(path)
    for row, label in zip(rows, labels, strict=False):
        row[1] = label
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows([header, *rows])


def clumps(sizes, seed=0):
    """Return unit vectors in tight clumps, and each one's clump."""
    rng, clump = np.random.default_rng(seed), np.repeat(range(len(sizes)), sizes)
    vectors = np.eye(32)[clump] + 0.05 * rng.standard_normal((len(clump), 32))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True), clump


def test_it_covers_the_doubtful_subjects_before_it_repeats_the_hardest():
    vectors, clump = clumps([40, 30, 20, 50, 1])
    doubt = np.array([1, 0.8, 0.8, 0.001, 1])[clump]  # One subject is easy, and one is an outlier.
    order = [*by_usefulness(vectors, doubt, np.arange(len(clump)))]
    assert clump[order[:3]].tolist() == [0, 1, 2]


@given(st.lists(st.integers(0, 9), min_size=1, max_size=30))
def test_each_group_of_copies_is_offered_once(copies):
    vectors, _ = clumps([len(copies)])
    doubt = np.random.default_rng(0).random(len(copies)).round()
    offered = [copies[index] for index in by_usefulness(vectors, doubt, np.array(copies))]
    assert sorted(offered) == sorted(set(copies))


def test_the_subject_that_fits_worst_is_the_first_group_and_is_whole():
    vectors, clump = clumps([60] * 8)
    fit = np.random.default_rng(0).standard_normal(len(clump)) - 5 * (clump == 3)
    first, *others = poorly_fitting_groups(vectors, fit)
    assert sorted(first) == np.flatnonzero(clump == 3).tolist()
    assert [len(set(clump[group])) for group in others] == [1] * 7


@pytest.mark.parametrize(
    ("word", "forms"),
    [
        ("taxi", ["the Taxi now", "taxi, the big one", "where is the taxi"]),
        ("такси", ["the вызови такси", "где такси? the", "Такси домой the"]),
        ("टैक्सी", ["टैक्सी बुलाओ", "मुझे टैक्सी चाहिए", "टैक्सी कहाँ है"]),
        ("出租车", ["叫出租车。", "我要出租车。", "找出租车。"]),
    ],
)
def test_typical_words_are_whole_words_that_other_texts_lack(word, forms):
    assert typical_words([forms], [*forms, *TEXTS], 5) == [[word]]


def test_a_missing_label_is_the_first_group(toy):
    found = toy.suggest([*TEXTS, *TAXIS], 20)
    first = found.groups[0]
    assert set(first.examples) < set(first.texts) <= set(TAXIS)
    assert first.size == len(first.texts) > len(TAXIS) / 2
    assert "taxi" in first.words
    assert (first.predicted_label, first.predicted_count) == (toy.labels[-1], first.size)
    assert {row.group for row in found.rows if row.text in first.texts} == {1}


@pytest.mark.parametrize("release", sorted(path.stem for path in RELEASES.glob("*.zip")))
def test_every_kind_of_model_suggests_new_texts_with_todays_answer(release, tmp_path):
    cascade = Cascade.load(unpacked(release, tmp_path))  # A function or an LLM would raise.
    found = cascade.suggest(TEXTS + DIFFERENT, 20)
    assert len(set(near_copy_groups(found.texts))) == 20
    assert set(found.texts) <= {*TEXTS, *DIFFERENT}
    assert found.groups
    if isinstance(cascade.reader, ChainReader):  # Its answers are those without the LLM.
        cascade = Cascade(cascade.skim, cascade.reader.first, replace(cascade.policy, llm=None))
    use = "skim" if cascade.reader.kind in ("function", "llm") else "cascade"
    today = ["|".join(result.labels) for result in cascade.predict(found.texts, use)]
    assert [row.predicted_label for row in found.rows] == today


def test_no_llm_is_asked(tmp_path):
    with faking(chat) as service:
        alone = Cascade.load(unpacked("0.4.0-llm", tmp_path / "llm"), llm_url=service.url)
        local = Cascade.load(unpacked("0.3.0-encoder", tmp_path / "encoder"))
        chain = Cascade.from_files(local.files, ChainReader(local.reader, alone.reader.llm))
        for cascade in (alone, chain):
            assert len(cascade.suggest(DIFFERENT, 5).texts) == 5
        assert not service.calls


def test_labelled_texts_and_their_near_copies_are_never_suggested(toy):
    labelled = ["Book me a taxi to the airport", "Is it going to rain in Leeds?"]
    unlabelled = ["Play some jazz", "Turn the lights off"]
    seen = Seen().with_labelled(labelled).adding(train=labelled + unlabelled)
    cascade = Cascade.from_files(
        replace(toy.files, extras={"seen.json": seen.content()}), toy.reader
    )
    copies = ["book me a TAXI to the airport!", "Hi, book me a taxi to the airport"]
    texts = [*copies, "is it going to rain in leeds", *unlabelled, "play some jazz!", "Good night"]
    found = cascade.suggest(texts, 50, exclude=["good night."])
    assert sorted(text.lower().strip("!") for text in found.texts) == [*map(str.lower, unlabelled)]
    with pytest.raises(SkimError, match="already labelled"):
        cascade.suggest(copies)


def test_the_rows_of_an_older_model_count_as_labelled_also_after_calibrate(toy):
    rows = toy_rows(1500)[0]
    known = [rows[index] for index in set(range(1500)) - set(toy.seen.unseen(rows, "train"))]
    assert known
    assert all(toy.seen.with_labelled(["more"]).labelled([*known, "More!"]))
    assert toy.suggest([*known[:50], "Pure joy"]).texts == ["Pure joy"]


@pytest.mark.parametrize("limit", [("MOST_TEXTS", 40), ("MOST_BYTES", 1_500)])
def test_too_many_texts_are_sampled_whatever_their_order(toy, limit, monkeypatch, capsys):
    assert not toy.suggest(TEXTS, 5).sampled
    monkeypatch.setattr(traffic, *limit)
    found = toy.suggest(TEXTS, 5)
    assert found.sampled
    assert 15 <= found.considered < 60
    assert f"sample of {found.considered} of the 200 texts" in capsys.readouterr().err
    assert toy.suggest(TEXTS[::-1], 5) == found


@pytest.mark.parametrize("texts", [["a"], ["?", "!", "..."], ["\ud800x", None, "好" * 30_000]])
def test_a_few_odd_texts_are_all_suggested(released, texts, tmp_path):
    released.suggest(texts).save(tmp_path / "t.csv")
    assert len(table(tmp_path / "t.csv")) - 1 == len([*filter(None, texts)])


@pytest.mark.parametrize(
    ("texts", "count", "message"),
    [(["", " "], 1, "no texts"), (["a"], 0, "count"), (["a"], 1.5, "count"), ("a b", 1, "no file")],
)
def test_bad_arguments_are_refused(released, texts, count, message):
    with pytest.raises(SkimError, match=message):
        released.suggest(texts, count)


def test_the_command_reads_captures_and_prints_json_without_tensorflow(tmp_path):
    Capture(tmp_path / "captured", 10**6).add(TAXIS * 2)
    sources = tmp_path / "captured", lines_file(tmp_path / "more.txt", TEXTS)
    options = "--count=12", "--output", tmp_path / "out.csv", "--json"
    done = verb(
        "suggest", RELEASED, *sources, *options, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert done.returncode == 0, done.stderr
    assert "sklearn" in done.stderr
    assert " tensorflow\n" not in done.stderr
    found, (header, *rows) = json.loads(done.stdout), table(tmp_path / "out.csv")
    assert header == ["text", "label", "predicted_label", "group"]
    assert [row[:2] for row in rows] == [[row["text"], ""] for row in found["rows"]]
    assert len(rows) == 12
    assert all(group["size"] == len(group["texts"]) for group in found["groups"])
    assert any(set(group["texts"]) <= set(TAXIS) for group in found["groups"])


def test_printed_groups_cannot_steer_the_terminal(tmp_path):
    source = lines_file(tmp_path / "in.txt", [f"{text} \x1b[2J" for text in TEXTS + TAXIS])
    printed = run(RELEASED, source, "--output", tmp_path / "out.csv").stdout
    assert "\\x1b[2J" in printed
    assert "\x1b" not in printed


def test_a_table_with_labels_in_it_is_never_lost(tmp_path):
    source, target = lines_file(tmp_path / "in.txt", DIFFERENT), tmp_path / "label_me.csv"
    run(RELEASED, source, "--output", target)
    run(RELEASED, source, "--output", target, "--count=3")  # Its own, and unchanged.
    filled_in(target, ["negative"])
    half_filled = target.read_bytes()
    for arguments, message in (
        ([source], "changed since"),
        ([target, "--overwrite"], "is an input"),
        ([source, "--exclude", target, "--overwrite"], "is an input"),
    ):
        with pytest.raises(SkimError, match=message):
            run(RELEASED, *arguments, "--output", target)
    with pytest.raises(SkimError, match="changed since"):
        Cascade.load(RELEASED).suggest(DIFFERENT).save(target)
    with pytest.raises(SkimError, match=r"\.csv or \.tsv"):
        run(RELEASED, source, "--output", tmp_path / "label_me.xlsx")
    assert target.read_bytes() == half_filled
    run(RELEASED, source, "--output", target, "--overwrite")
    assert len(table(target)) == 1 + len(DIFFERENT)


def test_it_does_not_replace_a_table_of_predict(tmp_path):
    source, target = lines_file(tmp_path / "in.txt", DIFFERENT), tmp_path / "answers.csv"
    CliRunner().invoke(predict, [str(RELEASED), f"--input={source}", f"--output={target}"])
    with pytest.raises(SkimError, match="suggest did not write it"):
        run(RELEASED, source, "--output", target)


def test_a_second_round_passes_over_what_the_first_table_holds(tmp_path):
    source, first, second = (tmp_path / name for name in ("in.csv", "first.csv", "second.csv"))
    source.write_text("id;body\n" + "".join(f"{n};{t}\n" for n, t in enumerate(DIFFERENT)), "utf-8")
    run(RELEASED, lines_file(tmp_path / "in.txt", DIFFERENT), "--output", first, "--count=4")
    filled_in(first, ["negative", "positive"])
    asked = [row[0] for row in table(first)[1:]]
    for more, gone in (([first], asked[:2]), (["--exclude", first], asked)):
        run(RELEASED, source, *more, "--text-column=body", "--output", second)
        assert {row[0] for row in table(second, ";")[1:]} == set(DIFFERENT) - set(gone)


@pytest.mark.parametrize("saved_as", [(",", "utf-8-sig"), (";", "utf-8"), ("\t", "utf-16")])
@pytest.mark.parametrize("several", [False, True])
def test_train_reads_back_the_filled_rows_as_they_were(released, tmp_path, saved_as, several):
    odd = ["=SUM(A1:A9)", "@home now", "+1 for this", '"Two"\nlines; a, b', "'=kept", "NA"]
    found, target = released.suggest(odd + DIFFERENT), tmp_path / "label_me.csv"
    found = replace(found, rows=sorted(found.rows, key=lambda row: row.text not in odd))
    found.save(target)
    assert not any(row[0].startswith(("=", "@", "+")) for row in table(target))
    cells = ["praise|taxi", "[]", "taxi"] * 2 if several else ["praise", "taxi"] * 3
    filled_in(target, cells, *saved_as)
    rows = save_csv(tmp_path / "rows.csv", THINGS, ["praise", "blame"] * 5)
    data = load([rows, target], ReadOptions(label_separator="|" if several else None)).train
    assert data.texts == THINGS + found.texts[: len(odd)]
    expected = [("praise", "taxi"), (), ("taxi",)] * 2 if several else cells
    assert data.labels[len(THINGS) :] == expected
