"""`serve --capture`, and learning from what it kept."""

import gzip
import json
import os
import signal
import stat
import sys
from concurrent.futures import ThreadPoolExecutor

import keras
import psutil
import pytest
from conftest import RELEASED, report_of, toy_rows, verb
from folders import new_table
from hypothesis import given
from hypothesis import strategies as st
from servers import EASY, HARD, TOKEN, serving

import keras_skim
import keras_skim.models
from keras_skim import Cascade, SkimError
from keras_skim.data.capture import FILE, MARK, Capture
from keras_skim.data.read_options import AUTOMATIC
from keras_skim.data.sources import calibration_texts, load, load_texts, load_unlabelled

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions and signals")


def test_it_is_off_by_default():
    with serving() as served:
        assert served.http.get("/v1/model").json()["capture"] is False
        assert "captur" not in served.first_line


@posix
def test_it_keeps_only_the_escalated_texts_for_the_owner_alone_and_says_so(tmp_path):
    (folder := tmp_path / "captured").mkdir(mode=0o755)
    with serving("--capture", folder, token=TOKEN) as served:
        assert "capturing the texts" in served.first_line
        assert served.http.get("/v1/model").json()["capture"] is True
        with Cascade.load(RELEASED, served.url, token=TOKEN, deadline=60) as client:
            client.predict([EASY, HARD])
        served.http.post("/v1/read", json={"texts": ["Refused"]}, headers={"Authorization": "No"})
    assert (folder / FILE).read_text().strip() == f'{{"text": "{HARD}", "{MARK}": true}}'
    assert [stat.S_IMODE(p.stat().st_mode) for p in (folder, *folder.iterdir())] == [0o700, 0o600]


@posix
def test_workers_share_it_and_every_answered_text_outlasts_a_kill(tmp_path):
    texts = [f"Text {number} " + "long " * (number % 900) for number in range(0, 3000, 10)]
    with serving("--capture", tmp_path, "--workers", "2") as served, ThreadPoolExecutor(8) as pool:
        assert {reply.status_code for reply in pool.map(served.read, texts)} == {200}
        for process in [parent := psutil.Process(served.process.pid), *parent.children()]:
            process.send_signal(signal.SIGKILL)
    with (tmp_path / FILE).open("ab") as file:
        file.write('\n{"text": "cut in the middle of 好'.encode()[:-1])
    Capture(tmp_path, 10**8).add(["After the restart"])
    assert sorted(load_texts(tmp_path)) == sorted([*texts, "After the restart"])


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux")  # noqa: PTH110
def test_a_full_disk_and_the_limit_cost_no_answer_and_are_counted(tmp_path):
    def count(outcome):
        return served.metric("keras_skim_captured_texts_total", outcome=outcome)

    with serving("--capture", tmp_path, "--capture-limit", "1KB") as served:
        process = psutil.Process(served.process.pid)
        usual = process.rlimit(psutil.RLIMIT_FSIZE)
        process.rlimit(psutil.RLIMIT_FSIZE, (10, usual[1]))  # Writes stop short, as on a full disk.
        replies = [served.read("No room for this"), served.read("Nor this")]
        process.rlimit(psutil.RLIMIT_FSIZE, usual)
        replies += [served.read("Kept"), served.read("x" * 1000)]
        assert [reply.status_code for reply in replies] == [200] * 4
        assert [*map(count, ("disk_error", "kept", "over_limit"))] == [2, 1, 1]
    assert load_texts(tmp_path) == ["Kept"]


@given(st.lists(st.text(min_size=1).filter(str.strip), unique=True))
def test_any_texts_read_back(tmp_path_factory, texts):
    capture = Capture(folder := tmp_path_factory.mktemp("captured"), 10**6)
    assert [capture.add(texts), capture.add(texts[::-1])] == ["kept"] * 2
    assert load_texts(folder) == texts


def test_the_file_is_not_held_open_so_it_can_be_moved_even_on_windows(tmp_path):
    capture = Capture(tmp_path / "captured", 10**6)
    capture.add(["Before"])
    assert not [file for file in psutil.Process().open_files() if file.path.endswith(FILE)]
    (capture.folder / FILE).rename(tmp_path / FILE)
    capture.add(["After"])
    assert (load_texts(tmp_path), load_texts(capture.folder)) == (["Before"], ["After"])


SENT = ["Où est mon colis", "Two\nlines", "The last one"]
OWN = "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in SENT)
RESAVED = {
    "renamed": lambda raw: raw,
    "gzipped": gzip.compress,
    "joined": lambda raw: raw + raw,
    "Windows": lambda raw: raw.decode().replace("\n", "\r\n").encode("utf-8-sig") + b"\r\n",
    "PowerShell": lambda raw: raw.decode().replace("\n", "\r\n").encode("utf-16"),
    "old Mac": lambda raw: raw.replace(b"\n", b"\r"),
    "cut": lambda raw: '\n{"text": "好'.encode()[:-1] + raw,
}
MARKED_ONLY = {
    "without blank lines": bytes.strip,
    "after other texts": lambda raw: OWN.encode() * 30 + raw.strip(),
    "by jq": lambda raw: raw.strip().replace(b'": ', b'":'),
}


@pytest.mark.parametrize(
    ("version", "form"),
    [*(("0.4.0", form) for form in RESAVED), *(("new", form) for form in RESAVED | MARKED_ONLY)],
)
def test_it_is_recognised_by_its_content(tmp_path, version, form):
    Capture(tmp_path, 10**6).add(SENT)
    raw = (tmp_path / FILE).read_bytes() if version == "new" else f"\n{OWN[:-1]}".encode()
    (tmp_path / FILE).unlink()
    (path := tmp_path / "march.txt").write_bytes((RESAVED | MARKED_ONLY)[form](raw))
    for source in (str(path), str(tmp_path)):
        assert load_unlabelled([source], AUTOMATIC) == (SENT, set(SENT))
        for read in (load, calibration_texts):
            with pytest.raises(SkimError, match="is a capture"):
                read(source, AUTOMATIC)
    Capture(tmp_path, 10**6)  # A file that was renamed in place does not stop the next server.


@pytest.mark.parametrize("content", [OWN, OWN[:-1], OWN.replace("\n", "\n\n")])
def test_the_users_own_json_lines_are_no_capture(tmp_path, content):
    (path := tmp_path / "week.jsonl").write_text(content, "utf-8")
    assert calibration_texts(path, AUTOMATIC) == SENT
    assert load_unlabelled([str(path)], AUTOMATIC).captured == set()


def test_a_capture_to_which_labels_were_added_is_data(tmp_path):
    Capture(tmp_path, 10**6).add(SENT)
    lines = (tmp_path / FILE).read_text("utf-8").replace("true}", 'true, "label": "a"}')
    (path := tmp_path / "labelled.jsonl").write_text(lines, "utf-8")
    assert load(path).train.texts == SENT


def test_a_folder_with_the_users_files_is_not_taken(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(SkimError, match="a folder of its own"):
        Capture(tmp_path, 10**6)


def test_it_sets_no_threshold_and_no_promise(model, tmp_path):
    Capture(tmp_path, 10**6).add(toy_rows(400, seed=3)[0])
    for arguments in (
        ("calibrate", model, tmp_path, "--max-loss", "0.05", "--no-labels"),
        ("calibrate", model, tmp_path / FILE, "--escalate", "0.2"),
        ("train", new_table(tmp_path), "--valid", tmp_path, "--out", tmp_path / "out"),
    ):
        done = verb(*arguments)
        assert (done.returncode, "is a capture" in done.stderr) == (2, True)


@pytest.mark.usefixtures("tiny")
def test_it_teaches_but_a_text_sent_a_thousand_times_counts_once_and_is_in_no_report(tmp_path):
    capture = Capture(tmp_path / "captured", 10**7)
    capture.add(["The map of zorblat is great", "the MAP of zorblat  is great"] * 500)
    capture.add(["I am qwertix and the map is slow. " * 40])
    capture.add(["My flimzap came late", "Where do I buy a flimzap?", "flimzap prices are awful"])
    cascade = keras_skim.fit(*toy_rows(200), unlabelled=capture.folder)
    cascade.save(tmp_path / "model")
    words = keras.saving.load_model(tmp_path / "model/skim.keras").get_layer("tokenizer").words
    assert {"zorblat", "qwertix", "flimzap"} & set(words) == {"flimzap"}
    assert cascade.info.settings["unlabelled"] == 5
    assert cascade.info.threshold_rule.rows == report_of(cascade)["rows"] == 200
    assert b"flimzap" not in cascade.files.extras["report.html"]
