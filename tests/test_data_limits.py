"""Small files that would cost gigabytes, each read in a process with capped memory and time."""

import gzip
import io
import json
import os
import subprocess
import sys
import zipfile

import pyarrow
import pyarrow.parquet
import pytest

from keras_skim.data.sources import load, load_texts

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The caps are Linux's.")

# The caps stop a runaway. The promise, 2 s and 300 MB, is asserted on what the process used.
CAPPED = """
import json, re, resource, sys, time
resource.setrlimit(resource.RLIMIT_DATA, (1500 << 20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
from keras_skim.data.sources import load, load_texts
from keras_skim.errors import SkimError
outcomes, seconds = [], []
for read in (lambda path: load(path).train, load_texts):
    start = time.process_time()
    try:
        outcomes.append(f"{len(read(sys.argv[1]))} rows")
    except SkimError as error:
        outcomes.append(str(error))
    seconds.append(time.process_time() - start)
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1000
print(json.dumps([outcomes, max(seconds), peak]))
"""
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PACKAGE = "http://schemas.openxmlformats.org/package/2006"
TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"


def xlsx(rows, shared="", after=""):
    """Write a workbook's XML directly, since a library would take long over these."""
    members = {
        "[Content_Types].xml": f'<Types xmlns="{PACKAGE}/content-types">'
        f'<Override PartName="/xl/workbook.xml" ContentType="{TYPE}.sheet.main+xml"/>'
        f'<Override PartName="/xl/s.xml" ContentType="{TYPE}.sharedStrings+xml"/></Types>',
        "xl/workbook.xml": f'<workbook xmlns="{MAIN}" xmlns:r="{LINKS}"><sheets>'
        '<sheet name="A" sheetId="1" r:id="a"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": f'<Relationships xmlns="{PACKAGE}/relationships">'
        f'<Relationship Id="a" Type="{LINKS}/worksheet" Target="a.xml"/></Relationships>',
        "xl/s.xml": f'<sst xmlns="{MAIN}"><si><t>{shared}</t></si></sst>',
        "xl/a.xml": f'<worksheet xmlns="{MAIN}"><sheetData>'
        + "".join(f"<row>{row}</row>" for row in rows)
        + f"{after}</sheetData></worksheet>",
    }
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def cells(*values):
    return "".join(f'<c t="inlineStr"><is><t>{value}</t></is></c>' for value in values)


def shared_string(count, length):
    rows = [cells("text", "label"), *['<c t="s"><v>0</v></c><c><v>1</v></c>'] * count]
    return xlsx(rows, "word " * (length // 5))


def repeated_parquet(count, length):
    texts = pyarrow.DictionaryArray.from_arrays([0] * count, ["word " * (length // 5)])
    table = pyarrow.table({"text": texts, "label": [0] * count})
    pyarrow.parquet.write_table(table, out := io.BytesIO(), compression="zstd", store_schema=False)
    return out.getvalue()


def own_keys(count):
    return [{"text": f"text {i}", "label": i % 2, f"key{i}": 1} for i in range(count)]


def doubling(form):
    return "a0: &a0 {b: c}\n" + "".join(
        f"a{i + 1}: &a{i + 1} {form.format(i)}\n" for i in range(60)
    )


def headings(count):
    return ",".join(["text", "label", *map("h{}".format, range(count - 2))]) + "\n"


TEN = [cells("text", "label"), *(cells(f"film {i}", i % 2) for i in range(10))]
FAR = '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'
HOSTILE = {
    "blank.csv.gz": (lambda: gzip.compress(b"\n" * 20_000_000), "unpacks to"),
    "line.csv.gz": (lambda: gzip.compress(b"a" * 10_000_000) * 100, "unpacks to"),
    "line.txt": (lambda: "a " * 3_000_000, "a line of over"),
    "keys.jsonl": (lambda: "\n".join(map(json.dumps, own_keys(10_000))), "columns or keys"),
    "keys.json": (lambda: json.dumps(own_keys(10_000)), "columns or keys"),
    "fewer_keys.jsonl": (lambda: "\n".join(map(json.dumps, own_keys(4_900))), "columns or keys"),
    "headings.csv": (lambda: headings(20_000) + "a b,c\n" * 20_000, "columns or keys"),
    "fewer_headings.csv": (lambda: headings(4_900) + "a b,c\n" * 20_000, "columns or keys"),
    "nested.json": (lambda: "[" * 200_000, "not valid JSON"),
    "aliases.yml": (lambda: doubling("[*a{0}, *a{0}]"), "unpacks to"),
    "merges.yml": (lambda: doubling("{{<<: [*a{0}, *a{0}]}}"), "unpacks to"),
    "deep.yml": (lambda: "- " * 200_000, "nested over"),
    "inherited.json": (
        lambda: json.dumps([{"tag": "a" * 10**5, "patterns": ["b"] * 10**5}]),
        "unpacks to",
    ),
    "shared.xlsx": (lambda: shared_string(50_000, 30_000), "unpacks to"),
    "larger.xlsx": (lambda: shared_string(500_000, 30_000), "unpacks to"),
    "far.xlsx": (lambda: xlsx(TEN, after=FAR), "10 rows"),
    "formatted.xlsx": (lambda: xlsx(TEN + ['<c r="XFD1" s="0"/>'] * 20_000), "10 rows"),
    "repeated.parquet": (lambda: repeated_parquet(50_000, 30_000), "unpacks to"),
    "long.parquet": (lambda: repeated_parquet(500, 1_900_000), "unpacks to"),
    "deep.txt": (lambda: "(3 (3 a) " * 25_000 + "(3 a)" + ")" * 25_000, "over the limit"),
    "trees.txt": (lambda: ("(3 (3 a) " * 99 + "(3 a)" + ")" * 99 + "\n") * 250, "250 rows"),
    "wide_trees.txt": (lambda: ("(3 " * 99 + "(3 a) " * 1900 + ")" * 99 + "\n") * 21, "21 rows"),
    "empty_rows.xlsx": (lambda: xlsx([cells(*"ab" * 2400), *[""] * 50_000]), "unpacks to"),
    "fewer_blank.csv.gz": (lambda: gzip.compress(b"text,label\na b,c" + b"\n" * 500_000), "1 rows"),
    "quotes.csv": (lambda: "text,label\n" + '"an open quote,a\n' * 15_000, "15000 rows"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_file_is_read_or_refused_within_2_s_and_300_mb(name, tmp_path):
    make, expected = HOSTILE[name]
    content = make()
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, tmp_path / name],
        capture_output=True,
        text=True,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        check=False,
    )
    assert done.returncode == 0, done.stderr
    outcomes, seconds, megabytes = json.loads(done.stdout)
    print(f"{name}: {seconds:.2f} s, {megabytes:.0f} MB")
    assert all(expected in outcome for outcome in outcomes), outcomes
    assert seconds < 2
    assert megabytes < 300


def test_what_users_bring_is_under_the_limits(tmp_path):
    book = "word " * 200_000
    (path := tmp_path / "books.csv.gz").write_bytes(gzip.compress(f"text\n{book}\n".encode()))
    assert load_texts(path) == [book.strip()]
    (path := tmp_path / "survey.csv").write_text(
        headings(2_000) + ("a b,c" + ",1" * 1998 + "\n") * 9
    )
    assert load(path).train.texts == ["a b"] * 9
    (path := tmp_path / "repeats.xlsx").write_bytes(shared_string(2_000, 500))
    assert len(load(path).train) == 2_000
