"""No command destroys a newer model, a user's file or a report that cannot be made again."""

import errno
import json
import os
import resource
import shlex
import shutil
import stat
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from conftest import RELEASED, verb
from folders import contents, new_table, unpacked

from keras_skim import Cascade, SkimError
from keras_skim.policy.rules import threshold_name
from keras_skim.runtime.folder import read_model, with_extras
from keras_skim.runtime.manifest import TRAINING_FILES
from keras_skim.train import train

SAVE = """
import sys
from keras_skim import Cascade
cascade = Cascade.load(sys.argv[1])
for _ in range(int(sys.argv[3])):
    cascade.save(sys.argv[2])
"""


@pytest.fixture
def copy(model, tmp_path):
    return shutil.copytree(model, tmp_path / "copy")


@contextmanager
def waiting(pipe, name, *arguments, **options):
    """Run a verb up to where it reads a named pipe. Yield it, and the pipe's other end."""
    pipe.parent.mkdir(exist_ok=True)
    os.mkfifo(pipe)
    command = [sys.executable, "-m", f"keras_skim.{name}", *map(str, arguments)]
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, **piped, **options) as process, pipe.open("wb") as feed:
        yield process, feed


@pytest.mark.parametrize("option", ["--escalate=0.5", "--max-loss=0.05"])
def test_a_slow_calibrate_leaves_a_model_that_was_saved_meanwhile(copy, released, tmp_path, option):
    pipe = tmp_path / "pipe.csv"
    with waiting(pipe, "calibrate", copy, pipe, option) as (process, feed):
        released.save(copy)
        newer = contents(copy)
        feed.write(new_table(tmp_path).read_bytes())
        feed.close()
        printed, errors = process.communicate()
    assert (process.returncode, printed, "changed while this ran" in errors) == (2, "", True)
    assert contents(copy) == newer


@pytest.mark.parametrize("output", ["out/new.csv", "out"])
def test_predict_replaces_only_a_table_that_it_wrote(model, tmp_path, own_cache, output):
    def predict(*more):
        return verb("predict", model, "--input", data, "--output", tmp_path / output, *more)

    data, table = new_table(tmp_path, 9), tmp_path / "out" / "new.csv"
    table.parent.mkdir()
    table.write_text("text,label\nmine,praise\n")
    refused = predict()
    assert (refused.returncode, "--overwrite" in refused.stderr) == (2, True)
    assert contents(table.parent) == {"new.csv": b"text,label\nmine,praise\n"}

    assert [predict("--overwrite").returncode, predict().returncode] == [0, 0]
    corrected = table.read_bytes().replace(b"praise", b"blame", 1)
    table.write_bytes(corrected)
    assert (predict().returncode, table.read_bytes()) == (2, corrected)


def test_evaluate_keeps_the_training_report(copy, tmp_path):
    before = contents(copy)
    assert "evaluation.html" in verb("evaluate", copy, new_table(tmp_path, 60)).stderr
    after = contents(copy)
    assert json.loads(after.pop("evaluation.json"))["rows"] == 60
    assert b"on 60 rows" in after.pop("evaluation.html")
    assert after == before


def test_after_calibrate_the_report_is_marked_and_the_printed_command_goes_back(copy, tmp_path):
    before, old = contents(copy), Cascade.load(copy).info
    printed = verb("calibrate", copy, new_table(tmp_path), "--escalate=0.8").stdout
    new, figures = Cascade.load(copy).info, json.loads((copy / "report.json").read_bytes())
    assert (figures["threshold"], figures["outdated"]["threshold"]) == (
        new.threshold,
        old.threshold,
    )
    page = (copy / "report.html").read_text("utf-8")
    assert f"from {threshold_name(old.threshold)} to {threshold_name(new.threshold)}." in page
    assert f"The old threshold was {threshold_name(old.threshold)}" in printed

    subprocess.run(shlex.split(printed.splitlines()[-1]), check=True, capture_output=True)
    for name in ("skim.tflite", "report.html"):
        assert (copy / name).read_bytes() == before[name]
    assert Cascade.load(copy).info.threshold_rule.describe() == old.threshold_rule.describe()
    assert "outdated" not in json.loads((copy / "report.json").read_bytes())


def test_a_users_own_report_outlives_saving_and_calibrating(copy, released, tmp_path):
    mine = {"report.html": b"<h1>Sales</h1>", "report.json": b'{"sales": 1}'}
    for name, content in mine.items():
        (copy / name).write_bytes(content)
    assert verb("calibrate", copy, new_table(tmp_path), "--escalate=0.5").returncode == 0
    released.save(copy)
    assert contents(copy).items() >= mine.items()
    assert Cascade.load(copy).info == released.info


def test_calibrate_keeps_private_files_private(copy, tmp_path):
    (copy / "seen.json").unlink()  # A file that it adds follows model.json.
    for path in copy.iterdir():
        path.chmod(0o600)
    done = verb("calibrate", copy, new_table(tmp_path), "--escalate=0.5", umask=0o022)
    assert (done.returncode, (copy / "seen.json").exists()) == (0, True)
    assert {stat.S_IMODE(path.stat().st_mode) for path in copy.iterdir()} == {0o600}


def test_two_trainings_reserve_a_folder_each_and_give_it_back_if_they_fail(tmp_path):
    with ExitStack() as running:
        runs = [
            running.enter_context(waiting(pipe, "train", pipe, cwd=tmp_path))
            for pipe in (tmp_path / "a" / "toy.csv", tmp_path / "b" / "toy.csv")
        ]
        assert {path.name for path in (tmp_path / "runs").iterdir()} == {"toy", "toy-2"}
        for process, feed in runs:
            feed.close()  # With no rows.
            assert ("Error:" in process.communicate()[1], process.returncode) == (True, 2)
    assert not list((tmp_path / "runs").iterdir())


def test_a_full_disk_is_named_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=4096))
    with pytest.raises(SkimError, match=f"The disk of {tmp_path}/out is full"):
        train.main(["unread.csv", "--out", f"{tmp_path}/out"], standalone_mode=False)


def test_a_disk_that_fills_during_training_does_not_lose_the_model(
    copy, released, tmp_path, monkeypatch
):
    def filling(path, *arguments, real=Path.open, **options):
        if path.is_relative_to(copy) and arguments[:1] == ("xb",):
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(path, *arguments, **options)

    before, data = contents(copy), new_table(tmp_path, 60)
    monkeypatch.setattr("keras_skim.api.fit_data", lambda *_, **__: (released, None))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(Path, "open", filling)
    with pytest.raises(SkimError, match=f"Cannot write to {copy}: No space left") as raised:
        train.main([str(data), "--out", str(copy)], standalone_mode=False)
    (rescued,) = tmp_path.glob("keras_skim-model-*")
    assert f"The trained model is in {rescued}" in str(raised.value)
    assert Cascade.load(rescued).files == released.files
    assert contents(copy) == before


def test_a_write_that_the_system_cuts_short_leaves_the_old_model(copy):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    before, command = contents(copy), [sys.executable, "-c", SAVE, RELEASED, copy, "1"]
    done = subprocess.run(
        command, capture_output=True, text=True, check=False, preexec_fn=small_files
    )
    assert f"SkimError: Cannot write to {copy}: File too large" in done.stderr
    assert contents(copy) == before


def test_a_loader_gets_one_whole_model_while_two_writers_take_turns(tmp_path):
    # One has a reader's file and the other has none, so that files also come and go.
    sources = [unpacked(f"0.2.0-{kind}", tmp_path / kind) for kind in ("bilstm", "function")]
    models = [read_model(source) for source in sources]
    Cascade.load(sources[0]).save(folder := tmp_path / "shared")
    with ExitStack() as running:
        commands = ([sys.executable, "-c", SAVE, source, folder, "100"] for source in sources)
        writers = [running.enter_context(subprocess.Popen(command)) for command in commands]
        met = set()
        while any(writer.poll() is None for writer in writers):
            met.add(models.index(Cascade.load(folder).files))
    assert ([writer.returncode for writer in writers], met) == ([0, 0], {0, 1})
    last = with_extras(read_model(folder), TRAINING_FILES)
    source = sources[models.index(replace(last, extras={}))]
    assert last == with_extras(read_model(source), TRAINING_FILES)
    assert set(contents(folder)) == set(contents(source)) - {"expected.json"}
