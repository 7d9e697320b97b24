import json
import shutil
import subprocess
import sys

import pytest
from conftest import RELEASED
from servers import EASY, HARD

from keras_skim import Cascade, SkimError
from keras_skim.runtime.cascade import load_for

# Saves a model over copy N of another, in a child that dies at its Nth change to the disk.
DYING_SAVES = """
import itertools, os, shutil, sys
from keras_skim import Cascade
cascade = Cascade.load(sys.argv[1])
def hook(event, arguments):
    global left
    writing = event == "open" and arguments[1] in ("w", "x")
    left -= writing or event in ("os.rename", "os.remove", "os.rmdir")
    if not left:
        os._exit(9)
for left in itertools.count(1):
    folder = shutil.copytree(sys.argv[2], f"{left:03}")
    if not os.fork():
        sys.addaudithook(hook)
        cascade.save(folder)
        os._exit(0)
    if (status := os.waitstatus_to_exitcode(os.wait()[1])) != 9:
        sys.exit(status)
"""


@pytest.fixture
def copy(model, tmp_path):
    return shutil.copytree(model, tmp_path / "copy")


def names(folder):
    return {path.name for path in folder.iterdir()}


def edit(folder, **changes):
    manifest = folder / "model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | changes))


def test_a_saved_copy_is_whole_but_leaves_the_report_behind(cascade, model, tmp_path):
    cascade.save(tmp_path / "a" / "b")
    assert names(model) - names(tmp_path / "a" / "b") == {"report.html", "report.json"}
    for path in (tmp_path / "a" / "b").iterdir():
        assert path.read_bytes() == (model / path.name).read_bytes()


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (shutil.rmtree, "not a model folder"),
        (lambda f: (f / "model.json").write_text("{"), "model.json cannot be read"),
        (lambda f: (f / "model.json").write_text("[]"), "model.json cannot be read"),
        (lambda f: (f / "reader.tflite").unlink(), "reader.tflite is missing"),
        (lambda f: (f / "skim.tflite").write_bytes(b"TFL3"), "skim.tflite is not the file"),
        (lambda f: shutil.copy(RELEASED / "reader.tflite", f), "reader.tflite is not the file"),
        (lambda f: edit(f, labels=["a", "b", "c"]), "differ in labels or threshold"),
        (lambda f: edit(f, threshold=0.123), "use calibrate"),
        (lambda f: edit(f, weights=None), "model.json cannot be read"),
        (lambda f: edit(f, format_version=99, sha256=None), "version 99.*Upgrade"),
    ],
)
def test_a_missing_damaged_or_newer_model_names_the_cause(copy, harm, cause):
    harm(copy)
    with pytest.raises(SkimError, match=cause):
        Cascade.load(copy)
    with pytest.raises(SkimError, match=cause):
        load_for(["A text"], "skim", copy)


def test_the_reader_is_kept_only_for_texts_that_need_it(released):
    for texts, kept in (([EASY], False), ([EASY, HARD], True)):
        cascade = load_for(texts, "cascade", RELEASED)
        assert (cascade.predict(texts), bool(cascade.reader.content)) == (
            released.predict(texts),
            kept,
        )


def test_replacing_a_model_keeps_the_users_files_and_drops_the_old_models(copy):
    (copy / "notes.txt").write_text("mine")
    Cascade.load(RELEASED).save(copy)
    assert names(copy) == names(RELEASED) - {"report.html", "report.json"} | {"notes.txt"}
    assert Cascade.load(copy).labels == ["negative", "positive"]


@pytest.mark.parametrize("name", ["model.json", "seen.json", "skim.tflite"])
def test_a_strangers_file_with_one_of_our_names_is_never_replaced(cascade, tmp_path, name):
    (tmp_path / name).write_text('{"format": "layers-model"}')
    with pytest.raises(SkimError, match=f"holds {name}"):
        cascade.save(tmp_path)
    assert names(tmp_path) == {name}


def test_a_save_killed_at_any_step_leaves_one_whole_model(cascade, model, tmp_path):
    subprocess.run([sys.executable, "-c", DYING_SAVES, RELEASED, model], cwd=tmp_path, check=True)
    released, outcomes = Cascade.load(RELEASED), []
    for folder in sorted(tmp_path.iterdir()):
        outcomes.append(Cascade.load(folder).info)
        cascade.save(folder)
        assert Cascade.load(folder).info == cascade.info
    old = outcomes.count(cascade.info)
    assert 2 < old < len(outcomes) - 2
    assert outcomes[old:] == [released.info] * (len(outcomes) - old)
