"""Copy a trained SST model into export/, and write its conformance cases.

python export/refresh.py runs/sst
"""

import json
import sys
from pathlib import Path
from typing import Any

from keras_skim import Cascade
from keras_skim.runtime.folder import read_model, write_model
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
    scores, gate, escalate = (column[0] for column in cascade.skim([text])[:3])
    return {
        "name": name,
        "label": cascade.labels[scores.argmax()],
        "scores": [round(score, 6) for score in scores.tolist()],
        "gate": round(float(gate), 6),
        "escalate": int(escalate),
        "text": text,
    }


def main(source: Path) -> None:
    """Write `sst/` and `conformance.json`, with one case a line."""
    write_model(HERE / "sst", read_model(source))
    cascade = Cascade.load(HERE / "sst")
    cases = ",\n".join(json.dumps(case(cascade, name, text)) for name, text in CASES.items())
    head = f'"model_id": "{cascade.info.model_id}", "tolerance": 0.0001'
    (HERE / "conformance.json").write_text(f'{{{head}, "cases": [\n{cases}\n]}}\n')


if __name__ == "__main__":
    main(Path(sys.argv[1]))
