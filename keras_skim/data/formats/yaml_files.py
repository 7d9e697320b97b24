"""YAML, with the entity markup of Rasa and Snips removed."""

import re
from typing import Any

import yaml

from keras_skim.data.limits import CELL_BYTES, FREE_ARCHIVE_BYTES, check_depth, check_expansion
from keras_skim.data.tables.extraction import ENTITY_MARKUP
from keras_skim.errors import SkimError

_SNIPS_SLOT = re.compile(r"\[([^][:]*)(?::[^][]*)?\](?:\(([^()]*)\))?")  # [slot:entity](words)
_KEPT_TAGS = ("tag:yaml.org,2002:null", "tag:yaml.org,2002:merge")


class _Loader(yaml.CSafeLoader):
    """Keeps values as written, so that the intent `no` and the example `007` stay strings."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [resolver for resolver in resolvers if resolver[0] in _KEPT_TAGS]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        """Refuse a repeated key, whose first examples would be lost in silence."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key.value, str) and key.value in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f"{key.value[:40]!r} repeats", key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(content: str, name: str) -> Any:
    """Return a file's document, or a list of them if it has several."""
    try:
        _check_size(content, name)
        documents = [x for x in yaml.load_all(content, _Loader) if x is not None]
    except SkimError:
        raise
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # Or a wrong tag's.
        cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())[:200]
        raise SkimError(f"{name} is not valid YAML ({cause}). Mend that line.") from error
    objects = [document for document in documents if isinstance(document, dict)]
    if nlu := [x["nlu"] for x in objects if isinstance(x.get("nlu"), list)]:
        blocks = (block for part in nlu for block in part if isinstance(block, dict))
        return {"nlu": [_rasa(block) for block in blocks if "intent" in block]}
    if intents := [x for x in objects if x.get("type") == "intent"]:
        return [*map(_snips, intents)]
    rasa = [x for x in objects if x.keys() & {"stories", "rules", "pipeline"}]
    if rasa or any("utter_" in str(x.get("responses"))[:20] for x in objects):
        raise SkimError(f"{name} is a Rasa file without examples. Pass those that have `nlu:`.")
    return documents[0] if len(documents) == 1 else documents


def _check_size(content: str, name: str) -> None:
    """Count an alias at the size of what it stands for, before anything is built."""
    anchors: dict[str | None, float] = {}
    opened: list[tuple[str | None, float]] = []
    size = 0.0
    for event in yaml.parse(content, _Loader):
        if isinstance(event, yaml.AliasEvent):
            size += anchors.get(event.anchor, 0)
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = CELL_BYTES + len(event.value)
            size += anchors[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            anchors[event.anchor] = float("inf")  # Until it ends, an alias to it would be endless.
            size += CELL_BYTES
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            anchors[anchor] = size - start
        check_expansion(name, len(content), size, FREE_ARCHIVE_BYTES)
        check_depth(name, len(opened))


def _rasa(block: dict[str, Any]) -> dict[str, Any]:
    """An intent's examples are lines that start with a dash, or records with a `text`."""
    examples = block.get("examples") or []
    if not isinstance(examples, list):
        examples = re.findall(r"^[ \t]*-(.*)", str(examples), re.MULTILINE)
    texts = (x.get("text") if isinstance(x, dict) else x for x in examples)
    return {
        "intent": block["intent"],
        "examples": [ENTITY_MARKUP.sub(r"\1", str(x or "")) for x in texts],
    }


def _snips(intent: dict[str, Any]) -> dict[str, Any]:
    """A slot that has no words of its own is replaced by its name."""
    texts = intent.get("utterances") or ()
    plain = [_SNIPS_SLOT.sub(lambda slot: slot[2] or slot[1], str(text)) for text in texts]
    return {"name": intent.get("name"), "utterances": plain}
