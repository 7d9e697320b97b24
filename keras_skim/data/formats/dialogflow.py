"""An unpacked Dialogflow agent, from the ES or the CX edition."""

import json
from pathlib import Path
from typing import Any

from keras_skim.data.cells import as_cell
from keras_skim.data.files import TextFile, opened
from keras_skim.data.formats.nested import joined
from keras_skim.data.rows import Origin
from keras_skim.errors import SkimError


def training_phrases(folder: Path) -> list[tuple[str, str, Origin]]:
    """Return each training phrase, in every language, with its intent. Other folders give none."""
    intents = folder / "intents" if (folder / "intents").is_dir() else folder
    es, cx = intents.glob("[!.]*_usersays_*.json"), intents.glob("*/trainingPhrases/[!.]*.json")
    owners = {x: x.with_name(x.name.rpartition("_usersays_")[0] + ".json") for x in es}
    owners |= {x: x.parents[1] / f"{x.parents[1].name}.json" for x in cx}
    records = []
    for path, owner in sorted(owners.items()):
        # The intent's own name, since its file's name has lost characters such as `/`.
        about = _parsed(owner) if owner.is_file() else {}
        names = [about.get("displayName"), about.get("name")] if isinstance(about, dict) else []
        intent, file = as_cell(next(filter(None, names), owner.stem)), str(path.relative_to(folder))
        match _parsed(path):
            case list(phrases) | {"trainingPhrases": list(phrases)}:
                texts = (x.get("text") for x in map(joined, phrases) if isinstance(x, dict))
                records += [(as_cell(x), intent, Origin(file, n)) for n, x in enumerate(texts, 1)]
    return records


def _parsed(path: Path) -> Any:
    with opened(path) as file:
        content = TextFile(file, None).whole()
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise SkimError(f"{path} is not valid JSON ({error}). Export the agent again.") from error
