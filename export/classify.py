"""Run skim.tflite with only tflite-runtime and NumPy, as a device would.

python classify.py "A text" "Another"    answer texts
python classify.py --check               compare with conformance.json
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

try:
    from tflite_runtime.interpreter import Interpreter
except ImportError:
    from ai_edge_litert.interpreter import Interpreter

HERE = Path(__file__).parent
SST = HERE / "sst" / "skim.tflite"


def skim(model: Interpreter, text: str) -> dict[str, Any]:
    """Return the file's outputs, and the chosen `labels`. The file does all of the tokenizing."""
    info = model.get_signature_runner("serving_info")(zero=np.zeros(1, np.int32))
    names = json.loads(info["json"].tobytes())["labels"]
    points = np.array([ord(char) for char in text] or [0], np.int32)
    out = model.get_signature_runner("serving_default")(text=points)
    ranked = np.argsort(-out["scores"], kind="stable")
    chosen = [n for n in ranked if out["chosen"][n]] if "chosen" in out else ranked[:1]
    return {**out, "labels": [names[n] for n in chosen]}


def check() -> None:
    """Run the conformance cases of every model here, and exit with the names of any that fail."""
    examples = {path: path.with_name("skim.tflite") for path in HERE.glob("*/*/conformance.json")}
    passed, failed = 0, []
    for file, path in {HERE / "conformance.json": SST, **examples}.items():
        conformance, model = json.loads(file.read_bytes()), Interpreter(str(path))
        for case in conformance["cases"]:
            out = skim(model, case["text"])
            gaps = [out[name] - case[name] for name in ("scores", "gate", "familiarity")]
            close = np.abs(np.concatenate(gaps)).max() <= conformance["tolerance"]
            if close and (out["labels"], out["escalate"][0]) == (case["labels"], case["escalate"]):
                passed += 1
            else:
                failed.append(f"{path.parent.name}: {case['name']}")
    print(f"{passed} passed, {len(failed)} failed")
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


def main() -> None:
    """Answer the texts on the command line, or run the conformance cases."""
    parser = argparse.ArgumentParser(description="Run skim.tflite on texts.")
    parser.add_argument("texts", nargs="*")
    parser.add_argument("--model", default=str(SST))
    parser.add_argument("--check", action="store_true", help="run the conformance cases")
    arguments = parser.parse_args()
    if arguments.check:
        check()
    model = Interpreter(arguments.model)
    for text in arguments.texts:
        out = skim(model, text)
        advice = "escalate" if out["escalate"][0] else "keep"
        print(f"{'|'.join(out['labels'])}\t{out['scores'].max():.3f}\t{advice}")


if __name__ == "__main__":
    main()
