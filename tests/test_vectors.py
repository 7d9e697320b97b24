import functools
import gzip
import hashlib
import http.server
import os
import threading
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from conftest import save_csv, toy_rows, verb

from keras_skim import SkimError
from keras_skim.pretrained import vectors
from keras_skim.pretrained.vectors import load_vectors

GLOVE = "The 9 9\nthe 1 2\n. . . 8 8\nat name@x 8 8\nat 3 4\nCafé 5 6\nrare 7 8\nunused 0 0\n"
EXPECTED = {"the": [1, 2], "at": [3, 4], "cafe": [5, 6], "rare": [7, 8]}


def read(source):
    found = load_vectors(str(source), {"rare", "absent"}, extra=3)
    return {word: vector.tolist() for word, vector in found.items()}


def zipped(path, **members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.fixture
def server(tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


@pytest.mark.parametrize(
    "content",
    [GLOVE, "8 2\n" + GLOVE.replace("\n", " \n"), "\ufeff" + GLOVE.replace("\n", "\r\n\r\n")],
    ids=["glove", "word2vec", "windows"],
)
def test_text_formats_give_the_same_vectors_plain_or_packed(content, tmp_path):
    (tmp_path / "v.txt").write_bytes(content.encode())
    (tmp_path / "v.txt.gz").write_bytes(gzip.compress(content.encode()))
    zipped(tmp_path / "v.zip", inner=content)
    assert [read(tmp_path / name) for name in ("v.txt", "v.txt.gz", "v.zip")] == [EXPECTED] * 3


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("v.txt", b"the 1 2\nat 3\n", "line 2 is not a word and 2 numbers"),
        ("v.txt", b"the 1 2\nat nan 1\n", "line 2"),
        ("v.txt", b"<html>not found</html>", "line 1"),
        ("v.txt", b"", "no words"),
        ("v.bin", b"1 2\nthe \x00\x00\x80\x3f\x00\x00\x00\x40", "UTF-8 text"),
        ("v.gz", gzip.compress(GLOVE.encode(), mtime=0)[:-9], "Cannot read"),
        ("v.zip", b"PK", "Cannot read"),
    ],
)
def test_a_bad_file_names_the_cause(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SkimError, match=cause):
        read(tmp_path / name)


def test_an_unknown_name_and_a_zip_of_several_files_list_the_choices(tmp_path):
    with pytest.raises(SkimError, match=r"glove\.6B\.100d"):
        read("glove")
    with pytest.raises(SkimError, match="holds a, b"):
        read(zipped(tmp_path / "v.zip", a=GLOVE, b=GLOVE))


def test_glove_by_name_is_downloaded_checked_and_cached(server, tmp_path, monkeypatch):
    members = {"glove.6B.50d.txt": "the 0\n", "glove.6B.100d.txt": GLOVE}
    archive = zipped(tmp_path / "glove.6B.zip", **members)
    wrong = replace(vectors.GLOVE["glove.6B.100d"], url=f"{server}/glove.6B.zip")
    monkeypatch.setenv("KERAS_SKIM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setitem(vectors.GLOVE, "glove.6B.100d", wrong)
    with pytest.raises(SkimError, match=r"wrong checksum.*--vectors"):
        read("glove.6B.100d")
    assert not list((tmp_path / "cache").iterdir())

    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
    monkeypatch.setitem(vectors.GLOVE, "glove.6B.100d", replace(wrong, sha256=checksum))
    assert read("glove.6B.100d") == EXPECTED
    archive.unlink()
    assert read("glove.6B.100d") == EXPECTED


def test_minilm_spells_rare_words_from_pieces_and_leaves_out_what_it_cannot():
    found = load_vectors(
        "minilm", ["terrible", "horrible", "table", "laggy", "🙂", "плохо"], extra=100
    )
    assert {"the", "laggy"} <= set(found)
    assert not {"🙂", "плохо"} & set(found)
    unit = {word: vector / np.linalg.norm(vector) for word, vector in found.items()}
    assert unit["terrible"] @ unit["horrible"] > unit["terrible"] @ unit["table"] + 0.3


def test_a_failed_hub_download_is_one_message(server, tmp_path):
    environment = {**os.environ, "HF_ENDPOINT": server, "HF_HUB_CACHE": str(tmp_path / "hub")}
    data = save_csv(tmp_path / "toy.csv", *toy_rows(60))
    done = verb("train", data, "--out", tmp_path / "model", env=environment)
    assert done.returncode == 2
    assert "--vectors none" in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "model").exists()
