"""Nested JSON or YAML as flat records, such as a chatbot's examples grouped by their intent.

One rule serves every vendor. The texts are the items of one list, at any depth. Each becomes a
record, together with the plain fields of the records around it, one of which is its label.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from keras_skim.data.cleaning import PART_NAMES, some
from keras_skim.data.limits import CELL_BYTES, MAX_TREE_DEPTH, check_expansion, check_shape
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.tables.headers import LABEL_NAMES, REPLY_NAMES, TEXT_NAMES, is_named, words_in
from keras_skim.errors import SkimError

EXAMPLE_NAMES = frozenset({"example", "pattern", "utterance", "sample", "phrase", "question"})
_NOT_EXAMPLES = REPLY_NAMES | {"entities", "synonyms"}
_GROUP_NAMES: tuple[str, ...] = ("displayName", "intentName", "name")
_PARTS = frozenset(name for names in PART_NAMES.values() for name in names)
_Path = tuple[str, ...]
_Outer = tuple[tuple[_Path, dict[str, Any]], ...]  # The records around a list, outermost first.
_Lists = list[tuple[_Outer, list[Any]]]


class Nested(NamedTuple):
    """Flat records. `path` names their outermost list, and their keys go on from there."""

    records: list[Any]
    path: str
    text_name: str = ""
    label_names: tuple[str, ...] = ()


def nested_records(document: Any, name: str, size: int, options: ReadOptions) -> Nested | None:
    """Find the list that the options name, or else the one list of labelled examples.

    Returns None if the document has no list.

    Raises:
        SkimError: If no list fits, or several do.
    """
    lists: dict[_Path, _Lists] = {}
    for path, outer, items in _walk(document, (), (), name):
        lists.setdefault(path, []).append((outer, items))
        check_shape(name, len(lists))
    fields = {path: _fields(found) for path, found in lists.items()}
    wanted = [f".{column}".lower() for column in options.text_columns]
    asked = [
        path
        for path in lists
        if any(f".{x}".lower().endswith(y) for x in _names(path, fields[path]) for y in wanted)
    ]
    examples = [path for path in asked or lists if _holds_texts(path, lists[path], fields[path])]
    unspoken = [path for path in examples if not _is_the_bots(path)]
    labelled = [path for path in unspoken if _label_names(path, lists[path], fields[path])]
    records = [path for path in lists if len(path) <= 1 and "" not in fields[path]]
    chosen = labelled or unspoken or asked or records
    if len(chosen) > 1 and not asked and () in chosen:
        chosen = [()]
    if len(chosen) == 1 and (asked or unspoken or not _hides_examples(chosen[0], lists)):
        return _flattened(chosen[0], lists[chosen[0]], fields[chosen[0]], name, size)
    if not lists:
        return None
    shown = chosen if len(chosen) > 1 and (asked or unspoken) else lists
    choices = [repr(x) for path in shown for x in _names(path, fields[path])]
    advice = f"Pass --text-column, with one of these nested names: {some(choices, 30)}."
    if len(chosen) > 1 and all(_PARTS.intersection(path) for path in chosen):
        advice = "Save each key as a file, such as train.json and test.json, and pass their folder."
    raise SkimError(f"Cannot tell which list in {name} holds the texts. {advice}")


def is_group(record: Any) -> bool:
    """Tell whether a record is a list of examples under a label, and no row."""
    plain = not isinstance(record, dict) or isinstance(record.get("text"), str)
    return not plain and any(_holds_examples(*field) for field in record.items())


def _is_the_bots(path: _Path) -> bool:
    """Tell whether a list holds a bot's replies or its vocabulary, which users do not type."""
    return any(word in _NOT_EXAMPLES for key in path for word in words_in(key))


def _walk(node: Any, path: _Path, outer: _Outer, name: str) -> Iterator[tuple[_Path, _Outer, Any]]:
    """Yield each list that has items, with its path and the records around it."""
    if len(path) > MAX_TREE_DEPTH:
        raise SkimError(f"{name} is nested over {MAX_TREE_DEPTH} deep, which is the limit.")
    if isinstance(node, dict) and _is_keyed_by_label(node):
        node = [
            {"label": key, **(value if isinstance(value, dict) else {"examples": value})}
            for key, value in node.items()
        ]
    if isinstance(node, dict):
        for key, value in node.items():
            if isinstance(value, list | dict):
                yield from _walk(value, (*path, str(key)), outer, name)
    elif isinstance(node, list) and node:
        yield path, outer, (items := [*map(joined, node)])
        for item in items:
            if isinstance(item, dict) and not isinstance(item.get("text"), str):
                for key, value in item.items():
                    if isinstance(value, list | dict):
                        yield from _walk(value, (*path, str(key)), (*outer, (path, item)), name)


def _is_keyed_by_label(node: dict[Any, Any]) -> bool:
    """Tell whether an object is like `{"billing": [texts], "login": [texts]}`."""
    keys = {str(key).lower() for key in node}
    if (
        len(keys) < 2
        or keys <= _PARTS
        or keys & {"patterns", "examples", "utterances", "responses"}
    ):
        return False
    if all(isinstance(value, dict) for value in node.values()):
        return all(any(_holds_examples(*field) for field in x.items()) for x in node.values())
    return all(
        isinstance(value, list) and all(map(_is_bare_example, map(joined, value)))
        for value in node.values()
    )


def _holds_examples(key: Any, value: Any) -> bool:
    return isinstance(value, list) and is_named(str(key), EXAMPLE_NAMES)


def _is_bare_example(item: Any) -> bool:
    if isinstance(item, dict):
        return "text" in item and not any(is_named(str(key), LABEL_NAMES) for key in item)
    return not isinstance(item, list)


def joined(item: Any) -> Any:
    """Join an example that Dialogflow or Snips has cut into pieces at its entities."""
    match item:
        case {"data": [{"text": _}, *_] as pieces} | {"parts": [{"text": _}, *_] as pieces}:
            if all(isinstance(x, dict) and not {"label", "intent"} & x.keys() for x in pieces):
                rest = {key: value for key, value in item.items() if value is not pieces}
                return {"text": "".join(str(x.get("text", "")) for x in pieces)} | rest
    return item


def _fields(found: _Lists) -> list[str]:
    """Return the keys that have plain values in a list's records, and "" if it has bare texts."""
    keys: dict[str, Any] = {}
    for _, items in found:
        for item in items:
            if isinstance(item, str):
                keys[""] = None
            elif isinstance(item, dict) and not item.keys() <= keys.keys():
                keys |= _plain_fields(item)
    return [*keys]


def _plain_fields(record: dict[Any, Any]) -> dict[str, Any]:
    """Return the fields that hold one value, or a list of labels."""
    return {
        str(key): value
        for key, value in record.items()
        if not isinstance(value, list | dict)
        or (is_named(str(key), LABEL_NAMES) and dict not in map(type, [value, *value]))
    }


def _names(path: _Path, fields: list[str]) -> list[str]:
    return [".".join(filter(None, (*path, field))) for field in fields]


def _holds_texts(path: _Path, found: _Lists, fields: list[str]) -> bool:
    """Tell whether a list's own name, or a field of its records, says that it holds texts."""
    if any(is_named(field, TEXT_NAMES) for field in fields):
        return not is_group(found[0][1][0])
    # A list under `text` may be one text's words or sentences, unless it is an intent's.
    of_intent = any({"intent", "tag"} & record.keys() for _, record in found[0][0])
    names = EXAMPLE_NAMES | TEXT_NAMES if of_intent else EXAMPLE_NAMES
    return "" in fields and bool(path) and is_named(path[-1], names)


def _label_names(path: _Path, found: _Lists, fields: list[str]) -> list[_Path]:
    """Return the nearest record's fields that are named as labels are, or its own name."""
    levels = [(at, [*_plain_fields(record)]) for at, record in found[0][0]]
    for at, keys in [(path, fields), *levels[::-1]]:
        named = [key for key in keys if is_named(key, LABEL_NAMES)]
        if not named and at != path:
            named = [key for key in _GROUP_NAMES if key in keys][:1]
        if named:
            return [(*at, key) for key in named]
    return []


def _hides_examples(path: _Path, lists: dict[_Path, _Lists]) -> bool:
    """Tell whether a list's records hold lists of sentences, which may be the real texts."""
    return any(
        inner[:-1] == path
        and not is_named(inner[-1], LABEL_NAMES)
        and sum(isinstance(x, str) and len(x) > 15 for _, items in found for x in items)
        > len(found)
        for inner, found in lists.items()
        if inner
    )


def _flattened(path: _Path, found: _Lists, fields: list[str], name: str, size: int) -> Nested:
    if not found[0][0]:
        return Nested([item for _, items in found for item in items], ".".join(path))
    depth = len(found[0][0][0][0])
    own, records, unpacked = ".".join(path[depth:]), [], 0
    # Rasa lists an example bare, or as a record with a `text`.
    text = f"{own}.text" if "text" in fields else own
    for outer, items in found:
        shared = {
            ".".join((*at[depth:], key)): value
            for at, record in outer
            for key, value in _plain_fields(record).items()
        }
        unpacked += len(items) * sum(CELL_BYTES + len(str(value)) for value in shared.values())
        check_expansion(name, size, unpacked)
        for item in items:
            inner = (
                {f"{own}.{k}": x for k, x in item.items()} if type(item) is dict else {text: item}
            )
            records.append(shared | inner)
    labels = tuple(".".join(x[depth:]) for x in _label_names(path, found, fields))
    return Nested(
        records, ".".join(path[:depth]), text * ("" in fields or "text" in fields), labels
    )
