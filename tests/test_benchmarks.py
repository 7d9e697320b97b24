"""The benchmarks measure what a user can call."""

import re
from pathlib import Path

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
# Each of these measures one inner part: two threshold rules, the optimizer, and the block reader.
INNER_PARTS = {"default_threshold.py", "promise.py", "optimizer.py", "reading.py"}


def test_benchmarks_import_only_public_names():
    inner = re.compile(r"^\s*(from|import) keras_skim\.", re.MULTILINE)
    found = {path.name for path in BENCHMARKS.rglob("*.py") if inner.search(path.read_text())}
    assert found == INNER_PARTS
