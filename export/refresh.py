"""Copy a trained SST model into export/, and write its conformance cases.

python export/refresh.py runs/sst
"""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from keras_skim import Cascade
from keras_skim.runtime.folder import write_model
from keras_skim.text.encoding import MAX_CHARS

HERE = Path(__file__).parent
# The model knows only English, so each case has English words too. Their weight in the scores
# depends on how many other words there are, which shows up any mistake in passing the text.
CASES = {
    "easy positive": "A warm, funny and beautifully acted film.",
    "easy negative": "A dull, witless mess.",
    "contrast": "Gorgeous to look at, but I wanted it to end.",
    "hard": "Some of it works, and some of it does not.",
    "capitals": "A WARM, FUNNY AND BEAUTIFULLY ACTED FILM.",
    "straight apostrophe": "It isn't bad",
    "curly apostrophe": "It isn\u2019t bad",
    "accents": "A naïve café cliché",
    "accents as separate marks": "A nai\u0308ve cafe\u0301 cliche\u0301",
    "cyrillic": "Очень «хороший» фильм — nice",
    "turkish": "İyi bir FİLM, ılık ama NİCE",
    "chinese": "这部电影很 nice",
    "japanese": "とても面白い映画、ｎｉｃｅ",
    "korean": "정말 좋은 영화 nice",
    "thai": "หนังสนุกมาก nice",
    "hindi": "यह फ़िल्म अच्छी है। nice",
    "arabic": "فيلمٌ رائع، nice",
    "emoji": "nice 😀👍🏽❤️",
    "beyond 16 bits": "𠮷𠮷 nice",
    "empty": "",
    "spaces and line breaks": " \t\r\n",
    "nul": "nice\0film",
    "lone surrogate": "nice \ud83d film",
    "unknown words": "qzxv wkjq",
    "known prefix": "wonderfulnessy",
    "long": "Some of it works, and some of it does not. " * 100,
    "last word inside the limit": "awful".rjust(MAX_CHARS),
    "very long": "nice".ljust(MAX_CHARS) + "awful " * 200,
}


def case(cascade: Cascade, name: str, text: str) -> dict[str, Any]:
    """Return a text with the outputs that `skim.tflite` gives for it."""
    (result,) = cascade.predict([text], "skim", scores=True)
    return {
        "name": name,
        "label": result.label,
        "labels": result.labels,
        "scores": [round(score, 6) for score in (result.scores or {}).values()],
        "gate": round(result.gate, 6),
        "familiarity": round(result.familiarity or 0, 6),
        "escalate": int(result.gate > cascade.skim.threshold),
        "text": text,
    }


def write_model_and_cases(
    cascade: Cascade, folder: Path, texts: dict[str, str], file: Path
) -> None:
    """Write what is deployed of a model, and its cases, with one a line."""
    write_model(folder, replace(cascade.files, extras={}))
    cases = ",\n".join(json.dumps(case(cascade, name, text)) for name, text in texts.items())
    head = f'"model_id": "{cascade.info.model_id}", "tolerance": 0.0001'
    file.write_text(f'{{{head}, "cases": [\n{cases}\n]}}\n')


if __name__ == "__main__":
    write_model_and_cases(Cascade.load(sys.argv[1]), HERE / "sst", CASES, HERE / "conformance.json")
