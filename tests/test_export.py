import json
import tomllib

import numpy as np
import pytest
from conftest import CONFORMANCE_FILES, ROOT

from keras_skim import Cascade
from keras_skim.data.sources import load

CONFORMANCE = json.loads((ROOT / "export" / "conformance.json").read_bytes())
CASES = {case["name"]: case for case in CONFORMANCE["cases"]}
SST = ROOT.parent / "shared" / "data" / "sst"


@pytest.mark.parametrize(("folder", "file"), CONFORMANCE_FILES.items())
def test_the_python_client_passes_the_conformance_cases(folder, file):
    conformance, cascade = json.loads(file.read_bytes()), Cascade.load(folder)
    assert conformance["model_id"] == cascade.info.model_id
    texts = [case["text"] for case in conformance["cases"]]
    alone = [cascade.predict([text], "skim")[0] for text in texts]
    for results in (alone, cascade.predict(texts, "skim")):
        for case, result in zip(conformance["cases"], results, strict=True):
            assert (result.label, result.labels) == (case["label"], case["labels"])
            expected = pytest.approx(
                [case["gate"], case["familiarity"]], abs=conformance["tolerance"]
            )
            assert [result.gate, result.familiarity] == expected
    sent = [result.source == "reader" for result in cascade.predict(texts)]
    assert sent == [case["escalate"] for case in conformance["cases"]]


@pytest.mark.parametrize(
    ("mistake", "caught_by"),
    [
        (lambda text: np.frombuffer(text.encode("utf-16-le"), "<u2"), "emoji"),
        (lambda text: list(text.encode()), "thai"),
        (lambda text: list(text.encode()), "cyrillic"),
        (lambda text: list(text.encode("ascii", "ignore")), "accents"),
        (lambda text: list(map(ord, text[:-1])), "last word inside the limit"),
    ],
)
def test_the_cases_catch_a_client_that_passes_text_wrongly(released, mistake, caught_by):
    case = CASES[caught_by]
    scores = np.array(released.skim.alone("".join(map(chr, mistake(case["text"]))))[0])
    assert np.abs(scores - case["scores"]).max() > CONFORMANCE["tolerance"]


@pytest.mark.skipif(not SST.exists(), reason="needs the treebank")
def test_the_released_model_meets_its_targets_on_sst(released):
    rows = load(SST).test
    figures = released.evaluate(rows.texts, rows.labels).figures
    assert figures["rows"] == 1821
    assert figures["bytes"]["skim"] <= 2_000_000
    assert figures["accuracy"]["skim"] >= 0.86
    assert figures["accuracy"]["reader"] >= 0.89
    assert figures["auc"]["gate"] >= 0.885


def test_the_servers_requirements_are_the_projects_own():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    _, *lines = (ROOT / "export" / "requirements.txt").read_text().splitlines()
    assert set(lines) < set(project["dependencies"])
