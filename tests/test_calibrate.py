"""`Cascade.calibrate` and the `calibrate` command: ids, the record of rows, and any sequence."""

import json
import random
from contextlib import suppress

import numpy as np
import pytest
from conftest import oracle, verb
from folders import contents, new_rows, new_table, unpacked
from servers import serving

from keras_skim import Cascade, SkimError
from keras_skim.policy.rules import (
    Fixed,
    MaxDisagreement,
    MaxLoss,
    NoSample,
    Share,
    ThresholdRecord,
    Within,
)

TEXTS, LABELS = new_rows(1300)
PROBES = TEXTS[1200:]


@pytest.fixture
def folder(tmp_path):
    return unpacked("0.4.0-function", tmp_path / "model")


@pytest.fixture
def saved(folder):
    return Cascade.load(folder, reader=oracle)


def outputs(cascade):
    """Return all that the two models say of some texts, whichever of them the threshold picks."""
    scores = (cascade.predict_proba(PROBES, use) for use in ("skim", "reader"))
    return np.column_stack([*scores, cascade.skim(PROBES).gate]).tobytes()


@pytest.mark.parametrize("seed", range(6))
def test_any_sequence_of_calibrations_keeps_ids_rows_and_files_true(folder, seed):
    rng, cascade = random.Random(seed), Cascade.load(folder, reader=oracle)
    by_id, tuned_on, done = {cascade.info.model_id: outputs(cascade)}, set(), 0
    keras_file = contents(folder)["skim.keras"]
    for _ in range(8):
        start = rng.choice([0, 200, 400, 800])
        texts, labels = TEXTS[start : start + 400], LABELS[start : start + 400]
        target = {rng.choice(["recall", "precision"]): {"blame": rng.choice([0.5, 0.7, 0.85])}}
        point = rng.choice([{"escalate": 0.4}, {"max_loss": 0.1}])
        agreement, fixed = {"max_loss": 0.1, "no_labels": True}, {"threshold": rng.random() / 2}
        asked = rng.choice([target, target | point, point, point, agreement, fixed])
        old, before = cascade, outputs(cascade)
        with suppress(SkimError):
            cascade = old.calibrate(*[texts, labels] * (asked is not fixed), **asked)
        assert outputs(old) == before
        if cascade is old:
            continue

        done, record = done + 1, cascade.info.threshold_rule
        if asked.keys() & target.keys():
            own = len(texts) - record.rows * record.rule.promises
            assert cascade.policy.targets["rows"] == own
            tuned_on = set(texts) - {texts[i] for i in cascade.seen.unseen(texts, "tuning")}
            assert len(tuned_on) == own
        elif record.rule.promises:
            assert record.rows == len(set(texts) - tuned_on)
        if isinstance(record.rule, Share):
            assert cascade.skim(texts).escalate.mean() == pytest.approx(record.share, abs=0.01)
        assert by_id.setdefault(cascade.info.model_id, outputs(cascade)) == outputs(cascade)
        assert (cascade.info.model_id == old.info.model_id) == (outputs(cascade) == before)
        assert cascade.skim.info["model_id"] == cascade.info.model_id
        if rng.random() < 0.5:
            cascade.save(folder)
            info, cascade = cascade.info, Cascade.load(folder, reader=oracle)
            assert (cascade.info, contents(folder)["skim.keras"]) == (info, keras_file)
    assert done >= 4


def test_no_promise_is_made_on_rows_that_chose_the_offsets(saved):
    tuned = saved.calibrate(TEXTS[:400], LABELS[:400], recall={"blame": 0.85})
    for no_labels in (False, True):
        with pytest.raises(SkimError, match="none is new"):
            tuned.calibrate(TEXTS[:400], LABELS[:400], max_loss=0.05, no_labels=no_labels)


def test_a_target_marks_old_devices_stale_and_the_report_outdated(tmp_path):
    folder = unpacked("0.4.0-unknown", tmp_path / "model")
    old = Cascade.load(folder).info
    figures = {"model_id": old.model_id, "threshold": old.threshold, "threshold_rule": {}}
    (folder / "report.json").write_text(json.dumps(figures, indent=2))
    (folder / "report.html").write_text('<meta name="generator" content="keras_skim"><h1>A</h1>')
    (device := tmp_path / "skim.tflite").write_bytes((folder / "skim.tflite").read_bytes())

    tuned = Cascade.load(folder).calibrate(*new_rows(), recall={"praise": 0.8})
    tuned.calibrate(threshold=old.threshold).save(folder)
    assert "calibrate changed the model" in (folder / "report.html").read_text()
    assert json.loads((folder / "skim.json").read_bytes())["model_id"] == tuned.info.model_id
    with serving(model=folder) as served, Cascade.load(device, served.url) as client:
        client.predict(["So slow"], "reader")
        assert client.stale


def test_python_and_the_command_give_the_same_files(tmp_path):
    folder = unpacked("0.4.0-unknown", tmp_path / "model")
    Cascade.load(folder).calibrate(*new_rows(), recall={"praise": 0.8}).save(tmp_path / "python")
    done = verb("calibrate", folder, new_table(tmp_path), "--recall", "praise=0.8")
    assert all(part in done.stdout for part in ("on the device, and", "a new id")), done.stderr
    assert contents(folder).items() > contents(tmp_path / "python").items()


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ((TEXTS,), {"max_loss": 0.05}, "needs the texts' labels"),
        ((TEXTS, LABELS[1:]), {"max_loss": 0.05}, "one label for each"),
        ((TEXTS,), {"seed": 1}, "no option seed"),
        ((TEXTS,), {"threshold": 0.5}, "alone"),
        ((), {"threshold": float("nan")}, "from -1 to 2"),
        ((), {"escalate": 0.2}, "Give DATA"),
        (([],), {"escalate": 0.2}, "at least 50"),
        (("A text",), {"escalate": 0.2}, "must be a list"),
    ],
)
def test_a_mistake_in_python_is_named(saved, data, options, cause):
    with pytest.raises(SkimError, match=cause):
        saved.calibrate(*data, **options)


@pytest.mark.parametrize(
    "rule", [Within(), Share(0.2), MaxLoss(0.02), MaxDisagreement(0.02), Fixed(0.3), NoSample()]
)
def test_a_record_comes_back_from_its_json(rule):
    record = ThresholdRecord(rule, 100, 0.25, previous=(0.5, ThresholdRecord(Fixed(0.5))))
    assert ThresholdRecord.from_json(json.loads(json.dumps(record.to_json()))) == record
