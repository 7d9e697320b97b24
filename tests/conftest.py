import json
import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import settings

import keras_skim
import keras_skim.backend

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]
RELEASED = ROOT / "export" / "sst"
DATA = ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="The public data sets are absent.")
UNKNOWN, MULTILABEL = (ROOT / "export" / "examples" / name for name in ("unknown", "multilabel"))
CONFORMANCE_FILES = {
    RELEASED: ROOT / "export" / "conformance.json",
    **{folder: folder / "conformance.json" for folder in (UNKNOWN, MULTILABEL)},
}
PRAISE = ["great", "lovely", "smooth", "handy", "отлично", "好"]
BLAME = ["awful", "slow", "broken", "clumsy", "ужасно", "差"]
THINGS = ["map", "sync", "camera", "menu", "search", "login", "widget", "editor", "alarm", "feed"]
RARE = {"splendid": "praise", "dire": "blame"}  # Words that no labelled row has.
MEANING = dict.fromkeys(PRAISE, "praise") | dict.fromkeys(BLAME, "blame") | RARE


def toy_rows(count, seed=0):
    """Three labels. A third of the texts turn on an order that only the reader can see."""
    rng = random.Random(seed)
    rows = {}
    while len(rows) < count:
        thing = " ".join(rng.choices(THINGS, k=rng.randint(2, 4)))
        words = {"praise": rng.choice(PRAISE), "blame": rng.choice(BLAME)}
        first, last = rng.sample(sorted(words), 2)
        text, label = rng.choice(
            [
                (f"The {thing} is {words[last]}.", last),
                (f"So {words[first]} now so {words[last]} now, the {thing}.", last),
                (f"Where is the {thing}?", "question"),
            ]
        )
        rows[text] = label
    return list(rows), list(rows.values())


def oracle(texts):
    """A reader function that is always right on the toy rows: the last meaningful word decides."""
    found = ([MEANING[w] for w in text.replace(".", "").split() if w in MEANING] for text in texts)
    return [{(meanings or ["question"])[-1]: 0.96} for meanings in found]


def same(results, expected):
    def flat(r):
        scores = (r.scores or {}).values()
        return r.label, r.confidence, r.gate, r.source, r.familiarity, *r.labels, *scores

    return [*map(flat, results)] == [pytest.approx(flat(e), abs=1e-4) for e in expected]


def report_of(cascade):
    return json.loads(cascade.files.extras["report.json"])


def save_csv(path, texts, labels):
    lines = (f'"{text}",{label}\n' for text, label in zip(texts, labels, strict=True))
    path.write_text("text,label\n" + "".join(lines), "utf-8")
    return path


def verb(name, *arguments, **options):
    command = [sys.executable, "-m", f"keras_skim.{name}", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A real run of the command, with its own schedules: the folder and the finished process."""
    folder = tmp_path_factory.mktemp("trained")
    data = save_csv(folder / "toy.csv", *toy_rows(1500))
    done = verb("train", data, "--vectors", "none", "--out", folder / "model")
    assert done.returncode == 0, done.stderr
    return folder / "model", done


@pytest.fixture(scope="session")
def model(trained):
    return trained[0]


@pytest.fixture(scope="session")
def cascade(model):
    return keras_skim.Cascade.load(model)


@pytest.fixture(scope="session")
def released():
    return keras_skim.Cascade.load(RELEASED)


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    monkeypatch.delenv("KERAS_SKIM_TOKEN", raising=False)
    monkeypatch.delenv("KERAS_SKIM_LLM_KEY", raising=False)


@pytest.fixture(scope="session")
def tiny_source(tmp_path_factory):
    from checkpoints import tiny_encoder

    return tiny_encoder(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def tiny(tiny_source, monkeypatch, tmp_path_factory):
    """Give `--reader auto` an encoder with random weights, and its student a short schedule."""
    from keras_skim.training import settings
    from keras_skim.training.prepare import plan

    monkeypatch.setenv("KERAS_SKIM_CACHE", str(tmp_path_factory.getbasetemp() / "tiny-cache"))
    monkeypatch.setattr(plan, "choose_encoder", lambda _: (tiny_source, 0.0))
    monkeypatch.setattr(settings, "STUDENT", replace(settings.STUDENT, steps=200))
    monkeypatch.setattr(settings, "SYNTHETIC", replace(settings.SYNTHETIC, most_texts=0))


@pytest.fixture
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("KERAS_SKIM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def quick(monkeypatch):
    """Cut every schedule to two short rounds. The `trained` model has the adversarial pass."""
    from keras_skim.training import settings

    monkeypatch.setattr(settings, "STUDENT", replace(settings.STUDENT, steps=200))
    monkeypatch.setattr(
        settings, "PAPER_SCHEDULE", replace(settings.PAPER_SCHEDULE, max_rounds=2, round_steps=30)
    )
    for name in ("DEFAULT_READER", "PAPER_READER", "STUDENT_READER"):
        old = getattr(settings, name)
        short = replace(old.schedule, max_rounds=2, round_steps=30, adversarial=0)
        monkeypatch.setattr(settings, name, replace(old, schedule=short))
