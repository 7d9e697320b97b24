"""Separated files, as people and spreadsheets write them."""

import csv
import gzip
import io
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from keras_skim.data.read_options import ReadOptions
from keras_skim.data.sources import load, load_texts
from keras_skim.errors import SkimError

ROWS = [
    ("Great app, works well", "positive"),
    ('It said "error" and closed', "negative"),
    ("Très bon café, worth the £5", "positive"),
    ("Slow; crashes | a lot", "negative"),
    ("Does the job", "positive"),
    ("Lost all my notes", "negative"),
]
HEADER = ("text", "label")
seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


def as_csv(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def pairs(data):
    return list(zip(data.train.texts, data.train.labels, strict=True))


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


PLAIN = as_csv([HEADER, *ROWS])
NUMBERED = [(i, f"2024-03-1{i % 2}", label, text) for i, (text, label) in enumerate(ROWS)]
FORMS = {
    "semicolons": as_csv([HEADER, *ROWS], delimiter=";"),
    "tabs": as_csv([HEADER, *ROWS], delimiter="\t"),
    "bars": as_csv(ROWS, delimiter="|"),
    "sep line": "sep=:\r\n" + as_csv([HEADER, *ROWS], delimiter=":"),
    "all quoted": as_csv([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "carriage returns": as_csv([HEADER, *ROWS], lineterminator="\r"),
    "byte-order mark": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "cp1252": PLAIN.encode("cp1252"),
    "gzip": gzip.compress(PLAIN.encode()),
    "no header": as_csv(ROWS),
    "no header, label first": as_csv(row[::-1] for row in ROWS),
    "unknown names": as_csv([("Customer said", "Verdict"), *ROWS]),
    "numbered columns": as_csv([(0, 1), *ROWS]),
    "title": "Reviews, exported in March\n\n" + PLAIN,
    "title, unknown names": as_csv([("Reviews", ""), ("Said", "Verdict"), *ROWS]),
    "blank rows": "\n" + PLAIN.replace("\r\n", "\n,\n\n"),
    "empty columns": as_csv(("", *row, "", "") for row in [HEADER, *ROWS]),
    "repeated header": as_csv([HEADER, *ROWS[:3], HEADER, *ROWS[3:]]),
    "id and date": as_csv([("Id", "Date", "Verdict", "Said"), *NUMBERED]),
    "id and date, no header": as_csv(NUMBERED),
    "index": as_csv([("", *HEADER), *((i, *row) for i, row in enumerate(ROWS))]),
    "spaces after commas": "Id, Date, Verdict, Said\n"
    + "".join(f"{i}, {day}, {label}, {as_csv([[text]])}" for i, day, label, text in NUMBERED),
    "unquoted commas": "text,label\n" + "".join(f"{text},{label}\n" for text, label in ROWS),
    "questions as names": as_csv(
        [("When", "What do you think about our app?", "Which mood is the writer in?")]
        + [(f"3/{i + 1}/2024 10:00:00", *row) for i, row in enumerate(ROWS)]
    ),
    "files joined with cat": "".join("\ufeff" + as_csv([row], delimiter="\t") for row in ROWS),
    "single quotes": as_csv([HEADER, *ROWS], quotechar="'", quoting=csv.QUOTE_ALL),
    "a date like a sentence": as_csv(
        (label, f"Tue Jun 1{i} 08:10:05 UTC 2009", f"user_{'abcdef'[i]}", text)
        for i, (text, label) in enumerate(ROWS)
    ),
    "fastText's prefix": as_csv((f"__label__{label}", text) for text, label in ROWS),
    "fastText's prefix, semicolons": as_csv(
        ((f"__label__{label} ", text) for text, label in ROWS), delimiter=";"
    ),
    "fastText, quoted texts": as_csv(((f"__label__{y}", x) for x, y in ROWS), delimiter=" "),
    "fastText, quoted lines": as_csv([f"__label__{label} {text}"] for text, label in ROWS),
    "fastText, bars": "".join(f"__label__{label} | {text}\n" for text, label in ROWS),
    "predict's own table": as_csv(
        [("text", "gold", "predicted_label", "predicted_source", "predicted_label_2")]
        + [(*row, "positive", ["skim", "reader"][i % 2], "x") for i, row in enumerate(ROWS)]
    ),
    "backslashes": as_csv(
        [HEADER, *ROWS], quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"
    ),
    "padding NULs": PLAIN.replace("job", "job\0\0"),
}


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms_give_the_same_rows(save, form):
    data = load(save(FORMS[form]))
    assert pairs(data) == ROWS
    assert data.skipped == {}
    assert load_texts(save(FORMS[form])) == [text for text, _ in ROWS]


@seeded
@given(
    texts=st.lists(
        st.text(
            st.sampled_from('",;|\t\n a\x85\u2028') | st.characters(codec="utf-8", min_codepoint=32)
        ).filter(str.strip),
        min_size=1,
        max_size=8,
    ),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    order=st.sampled_from([1, -1]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_a_csv_writer_writes_reads_back(save, texts, delimiter, quoting, order, encoding):
    rows = [(text, ["yes", "no"][i % 2]) for i, text in enumerate(texts)]
    content = as_csv((r[::order] for r in [HEADER, *rows]), delimiter=delimiter, quoting=quoting)
    assert pairs(load(save(content.encode(encoding)))) == [(t.strip(), x) for t, x in rows]


@seeded
@given(
    texts=st.lists(st.text('ab ,"', min_size=1).filter(lambda t: "a" in t), max_size=8),
    order=st.sampled_from([1, -1]),
)
def test_stray_quotes_never_merge_tab_separated_rows(save, texts, order):
    rows = [("first one", "ham"), ("second one", "spam"), *((text, "ham") for text in texts)]
    data = load(save("".join("\t".join(row[::order]) + "\n" for row in [HEADER, *rows])))
    assert data.train.labels == [label for _, label in rows]
    assert [t.replace('"', "").strip() for t in data.train.texts] == [
        text.replace('"', "").strip() for text, _ in rows
    ]


@seeded
@given(raw=st.binary(max_size=60) | st.text('a1 ,;\t"\n{}[]:', max_size=60).map(str.encode))
def test_any_content_gives_rows_or_a_skim_error(save, raw):
    for read in (load, load_texts):
        try:
            read(save(raw))
        except SkimError as error:
            message = str(error)
        else:
            continue
        assert "data.csv" in message


def test_values_that_look_missing_or_numeric_stay_as_they_are(save):
    data = load(save("text,label\nNA,01\nnull,1\nNone,None\n"))
    assert pairs(data) == [("NA", "01"), ("null", "1"), ("None", "None")]


def test_a_very_long_field_is_read_whole(save):
    text = 'a "word",\n' * 20_000 + "end"
    assert load(save(as_csv([HEADER, (text, "a"), *ROWS]))).train.texts[0] == text


def test_an_unclosed_quote_swallows_nothing_and_is_reported(save):
    data = load(save(PLAIN.replace("Slow;", '"Slow;')))
    assert data.train.texts[3:] == ['"Slow; crashes | a lot', "Does the job", "Lost all my notes"]
    assert "unmatched quotes are kept as text, on lines 5" in data.notes[1]


def test_two_stray_quotes_that_match_swallow_nothing(save):
    data = load(save('text,label\nok,a\nno,b\n"Hello,a\nmiddle,rare\nsize 5",b\n'))
    assert pairs(data)[2:] == [('"Hello', "a"), ("middle", "rare"), ('size 5"', "b")]


@pytest.mark.parametrize("order", [1, -1])
def test_texts_stay_whole_when_most_hold_unquoted_commas(save, order):
    rows = [("Hi, you", "a"), ("Bad, very", "b"), ("Ok, then", "a"), ("No", "b"), ("Yes", "a")]
    assert pairs(load(save("".join(",".join(row[::order]) + "\n" for row in rows)))) == rows


def test_unusable_rows_are_counted_by_reason(save):
    data = load(save(PLAIN + ",positive\nno label here,\nshort row\none, two, three\n"))
    assert pairs(data) == ROWS
    assert data.skipped == {"no text": 1, "no label": 2, "more separators than columns": 1}


@pytest.mark.parametrize("row", ["a,one, two,said Bo\n", "a,one, two,\n"])
def test_a_text_is_never_cut_where_another_column_could_have_spilled(save, row):
    path = save("label,text,remark\na,fine by me,from Al\nb,not good,\nb,so so,from Cy\n" + row)
    assert load(path).skipped == {"more separators than columns": 1}
    with pytest.raises(SkimError, match=r"Row 4 .* quotes"):
        load_texts(path)


def test_a_class_named_like_a_column_is_not_a_header(save):
    rows = [("Great content", "topic"), ("How do I pay", "question"), ("More news", "topic")]
    assert pairs(load(save(as_csv(rows)))) == rows


def test_ambiguous_columns_are_listed_and_can_be_chosen(save):
    rows = [(label, f"Title number {i}", text) for i, (text, label) in enumerate(ROWS)]
    path = save(as_csv([("kind", "Heading", "Story"), *rows]))
    with pytest.raises(SkimError, match=r"--text-column.*2 'Heading' \(such as 'Title number 0"):
        load(path)
    assert (
        pairs(load(path, ReadOptions("story"))) == pairs(load(path, ReadOptions("3", "1"))) == ROWS
    )
    with pytest.raises(SkimError, match=r"no column '4'.*3 'Story'"):
        load(path, ReadOptions("4"))
    with pytest.raises(SkimError, match="same column"):
        load(path, ReadOptions("1", "kind"))


def test_ids_are_not_taken_for_labels(save):
    path = save(as_csv([("id", "text"), *enumerate(text for text, _ in ROWS)]))
    with pytest.raises(SkimError, match="--label-column"):
        load(path)
    assert load_texts(path) == [text for text, _ in ROWS]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("text,label\n", "no rows"),
        ("text,label\nhello,\n", "no label: 1"),
        ("just words\nmore words\n", "only one column"),
        (bytes(range(256)) * 4, "not text"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-12], "damaged gzip"),
        (b"PK\x03\x04broken", "not an xlsx workbook"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old or password-protected"),
    ],
)
def test_an_unreadable_file_names_the_cause(save, content, cause):
    with pytest.raises(SkimError, match=cause):
        load(save(content))


def test_lines_in_are_texts_out(save):
    path = save("text\r\n\n a, b\x85c\u2028d \r(1 star)\n\n", "in.txt")
    assert load_texts(path) == ["text", "", " a, b\x85c\u2028d ", "(1 star)", ""]
    assert load_texts(path, keep_empty=False) == ["text", " a, b\x85c\u2028d ", "(1 star)"]
    assert load_texts(save("", "empty.txt")) == []


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('text\n"a, b"\n\nc\n""\n', ["a, b", "", "c", ""]),
        ("text\n1,000 stars\n2,000 bugs\n3,000 ads\n", ["1,000 stars", "2,000 bugs", "3,000 ads"]),
        ("Hello, world\nGood, I think\nFine\n", ["Hello, world", "Good, I think", "Fine"]),
        ("id,text\n1,a\n2,\n\n3,c\n", ["a", "", "c"]),
        ("Review\nhi,you\nb,c\n", ["hi,you", "b,c"]),
        ("text\n", []),
    ],
)
def test_a_table_without_labels_gives_a_text_a_row(save, content, texts):
    assert load_texts(save(content)) == texts


def test_a_header_that_names_only_the_text_settles_spaces_after_the_commas(save):
    rows = "".join(f"{n}, Text number {n}\n" for n in range(9))
    assert load_texts(save(f"id, text\n{rows}")) == [f"Text number {n}" for n in range(9)]


def test_predictions_are_never_taken_for_the_labels(save):
    with pytest.raises(SkimError, match="--label-column"):
        load(save(as_csv([("text", "predicted_label"), *ROWS])))


@pytest.mark.parametrize("order", [1, -1])
def test_a_quoted_cell_keeps_lines_that_look_like_rows(save, order):
    rows = [("Loved it", "yes"), ("Again?\nno,never\nyes,if paid", "no"), ("Dull", "no")]
    assert pairs(load(save(as_csv(row[::order] for row in [HEADER, *rows])))) == rows


def test_a_later_row_that_looks_like_a_header_drops_no_rows(save):
    texts = ["Great app", "loved it a lot", "Bad review", "it is a bad one"]
    rows = zip(range(4), texts, ["web", "web", "Top class", "phone"], strict=True)
    assert load_texts(save(as_csv(rows))) == texts


@pytest.mark.parametrize(
    "header", [("Nummer", "Beschreibung"), ("Ticket number", "What the customer said to us")]
)
def test_a_first_row_that_may_be_data_is_settled_by_an_option(save, header):
    texts = [f"the app crashes on screen {i}" for i in range(4)]
    path = save(as_csv([header, *((f"T{i}", text) for i, text in enumerate(texts))]))
    with pytest.raises(SkimError, match="--header or --no-header"):
        load_texts(path)
    assert load_texts(path, ReadOptions(header=True)) == texts
    assert load_texts(path, ReadOptions("2", header=False)) == [header[1], *texts]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("mark", ["@", "::", "###", "=>", "\x01"])
def test_an_unusual_separator_is_refused_until_it_is_named(save, mark, order):
    path = save("".join(mark.join(row[::order]) + "\n" for row in ROWS), "data.txt")
    for read in (load, load_texts):
        with pytest.raises(SkimError, match=re.escape(f"--separator {mark!r}")):
            read(path)
    assert pairs(load(path, ReadOptions(separator=mark))) == ROWS
    assert load_texts(path, ReadOptions(separator="none")) == path.read_text("utf-8").splitlines()


@pytest.mark.parametrize("separator", "\t,;|")
def test_labels_in_a_txt_table_never_reach_the_model(save, separator):
    path = save(as_csv(ROWS, delimiter=separator), "data.txt")
    assert load_texts(path) == load(path).train.texts == [text for text, _ in ROWS]


@pytest.mark.parametrize("form", ["Re: {}", "{}, thanks", "@shop {}", "It's {}", "{} 很好，不错"])
def test_plain_lines_with_a_common_mark_stay_whole(save, form):
    lines = [form.format(text) for text, _ in ROWS]
    assert load_texts(save("\n".join(lines), "in.txt")) == lines


@pytest.mark.parametrize(
    "option", [{"separator": ""}, {"label_separator": "\n"}, {"encoding": "hex"}, {"encoding": 8}]
)
def test_a_senseless_option_is_named(option):
    with pytest.raises(SkimError, match=f"--{next(iter(option)).replace('_', '-')} cannot be"):
        ReadOptions(**option)
