"""The sentiment treebank: its trees, its spelling and its download."""

import hashlib
import io
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from keras_skim.data.formats import sst
from keras_skim.data.rows import Rows
from keras_skim.data.sources import load, load_texts
from keras_skim.errors import SkimError

TREEBANK = Path(__file__).parents[2] / "shared" / "data" / "sst"
TREES = "(4 (2 It) (3 (2 's) (4 good)))\n(2 (1 Dull) (3 fun))\n(0 (0 Awful) (2 .))\n"


@pytest.fixture
def site(tmp_path, monkeypatch):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name in ("train", "dev", "test"):
            archive.writestr(f"trees/{name}.txt", TREES)
    site = SimpleNamespace(body=packed.getvalue(), requests=0, cache=tmp_path / "cache")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.requests += 1
            self.send_response(200)
            self.end_headers()
            self.wfile.write(site.body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/trees.zip"
        digest = hashlib.sha256(site.body).hexdigest()
        monkeypatch.setattr(sst, "SST", replace(sst.SST, url=url, sha256=digest))
        monkeypatch.setenv("KERAS_SKIM_CACHE", str(site.cache))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.chdir(tmp_path)
        yield site
        server.shutdown()


def test_the_treebank_is_downloaded_once(site):
    first, second = load("sst"), load("sst")
    assert first.train == first.valid == first.test
    assert first.train == Rows(["It's good", "Awful."], ["positive", "negative"])
    assert first.skipped == {"neutral": 3}
    assert (second, site.requests) == (first, 1)


def test_an_error_page_is_not_kept_and_the_alternative_is_named(site):
    site.body = b"<html>Try later</html>"
    with pytest.raises(SkimError, match=r"wrong checksum.*a folder that holds its train\.txt"):
        load("sst")
    assert list(site.cache.iterdir()) == []


def test_a_local_path_named_sst_wins(site):
    Path("sst").mkdir()
    Path("sst/train.txt").write_text("(4 (4 Local) (2 !))\n")
    assert (load("sst").train.texts, site.requests) == (["Local!"], 0)


@pytest.mark.parametrize(
    ("tokens", "typed"),
    [
        ("It does n't , and ca n't .", "It doesn't, and can't."),
        ("A film -LRB- of sorts -RRB- !", "A film (of sorts)!"),
        ("writer\\/director", "writer/director"),
        ("the new `` Conan '' film", 'the new "Conan" film'),
        ("a ` plot ' for $ 9", "a 'plot' for $9"),
    ],
)
def test_tokens_are_joined_as_a_person_would_type_them(tokens, typed):
    assert sst.as_typed(tokens.split(" ")) == typed


def test_a_no_break_space_stays_inside_its_token():
    data = sst.read_trees("(3 (3 8\xa01\\/2) (2 stars))", "trees")
    assert data.phrases["8 1/2 stars"].texts == ["8 1/2", "8 1/2 stars"]


def test_a_neutral_sentence_has_phrases_and_a_text_but_no_row(tmp_path):
    path = tmp_path / "trees.txt"
    path.write_text(TREES * 2)
    data = load(path)
    assert data.phrases["Dull fun"] == Rows(["Dull", "fun"], ["negative", "positive"])
    assert "Dull fun" not in data.train.texts
    assert load_texts(path) == ["It's good", "Dull fun", "Awful."] * 2


@pytest.mark.parametrize("line", ["(3 (2 cut) (3", "(3 a) (3 b)", "(3 (2 a)))", "words"])
def test_a_broken_tree_is_named_by_its_line(line):
    with pytest.raises(SkimError, match=r"Line 4 of trees\.txt"):
        sst.read_trees(TREES + line, "trees.txt")


@pytest.mark.skipif(not TREEBANK.is_dir(), reason="The treebank is absent.")
def test_the_real_treebank_has_the_published_counts():
    data = load(TREEBANK)
    assert (len(data.train), len(data.valid), len(data.test)) == (6_920, 872, 1_821)
    assert data.skipped == {"neutral": 8_544 + 1_101 + 2_210 - 6_920 - 872 - 1_821}
    assert len({text for rows in data.phrases.values() for text in rows.texts}) == 77_616
