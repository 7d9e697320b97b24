"""One run of training as a user starts it, from the command line or from Python."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import keras_skim


def figures_on_test(data: Any, **options: Any) -> dict[str, Any]:
    """Fit on a data set's training rows, and measure its test rows."""
    test = data.test.texts, data.test.labels
    cascade = keras_skim.fit(data.train.texts, data.train.labels, test=test, **options)
    return cascade.evaluate(*test).figures


def timed_train(data: Path, out: Path, *options: str) -> dict[str, Any]:
    """Return the run's `report.json`, with `seconds` and `peak_bytes`. A finished run is reused."""
    result = out / "benchmark.json"
    if not result.exists():
        command = [sys.executable, "-m", "keras_skim.train", str(data), "--out", str(out), *options]
        started = time.monotonic()
        process = subprocess.Popen(command, stdout=sys.stderr)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"Training on {data} failed.")
        cost = {"seconds": time.monotonic() - started, "peak_bytes": usage.ru_maxrss * 1024}
        result.write_text(json.dumps(json.loads((out / "report.json").read_bytes()) | cost))
    return json.loads(result.read_bytes())
