"""Nested JSON or YAML as flat records, such as a chatbot's examples grouped by their intent.

One rule serves every vendor. The texts are the items of one list, at any depth. Each becomes a
record, together with the plain fields of the records around it, one of which is its label.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from keras_skim.data.cleaning import PART_NAMES
from keras_skim.data.labels.splitting import label_studio_labels
from keras_skim.data.limits import CELL_BYTES, check_depth, check_expansion, check_shape
from keras_skim.data.read_options import ReadOptions
from keras_skim.data.tables.headers import LABEL_NAMES, TEXT_NAMES, is_named, is_reply, names_both
from keras_skim.errors import SkimError
from keras_skim.terminal import some

_EXAMPLES = frozenset({"examples", "patterns", "utterances"})  # These win over any other list.
_TEXTS = _EXAMPLES | {"samples", "phrases", "questions", "texts", "sentences", "queries", "inputs"}
_VOCABULARY = frozenset({"entities", "slots"})
_GROUP_NAMES: tuple[str, ...] = ("displayName", "intentName", "name")
_PARTS = frozenset(name for names in PART_NAMES.values() for name in names)
_Path = tuple[str, ...]
_Around = tuple[tuple[_Path, dict[str, Any]], ...]  # The records around a list, outermost first.


class Nested(NamedTuple):
    """Flat records. `path` names their outermost list, and their keys go on from there."""

    records: list[Any]
    path: str = ""
    text_name: str = ""
    label_names: tuple[str, ...] = ()


class _List:
    """All the lists that a document has at one path, such as `intents.patterns`."""

    def __init__(self, path: _Path, around: _Around) -> None:
        self.path, self.around = path, around
        self.keys = path[len(around[-1][0]) :] if around else path  # From the nearest record on.
        self.groups: list[tuple[_Around, list[Any]]] = []

    @cached_property
    def fields(self) -> list[str]:
        """The keys of its records' plain values, and "" if it has bare texts."""
        items = (item for _, items in self.groups for item in items[:1000])
        found = ({"": x} if type(x) is str else _plain(x) for x in items if type(x) in (str, dict))
        return [*dict.fromkeys(key for fields in found for key in fields)]

    @property
    def names(self) -> list[str]:
        """The dotted names by which a user can choose its texts."""
        return [".".join(filter(None, (*self.path, field))) for field in self.fields]

    def is_called(self, names: frozenset[str]) -> bool:
        return any(is_named(key, names) for key in self.keys)

    @property
    def holds_texts(self) -> bool:
        """Whether its name or a field's says so. A bot's replies and vocabulary never count."""
        if any(map(is_reply, self.path)) or _VOCABULARY.intersection(self.path):
            return False
        # A list under `text` may be the words of one text, unless it belongs to an intent.
        of_intent = any({"intent", "tag"} & record.keys() for _, record in self.around)
        bare = "" in self.fields and self.is_called(_TEXTS | {"text"} if of_intent else _TEXTS)
        return bare or any(is_named(x, TEXT_NAMES) and not is_reply(x) for x in self.fields)

    @property
    def labels(self) -> list[_Path]:
        """The nearest record's fields that are named as labels are, or else a group's name."""
        levels = [(at, [*_plain(record)]) for at, record in self.around]
        for at, keys in [(self.path, self.fields), *levels[::-1]]:
            named = [key for key in keys if is_named(key, LABEL_NAMES)]
            if not named and at != self.path:
                named = [key for key in _GROUP_NAMES if key in keys][:1]
            if named:
                return [(*at, key) for key in named]
        return []

    @property
    def has_sentences(self) -> bool:
        """Whether it is a list of sentences, whatever its name."""
        items = (item for _, items in self.groups for item in items)
        long = sum(type(item) is str and len(item) > 15 for item in items)
        return long > len(self.groups) and not self.is_called(LABEL_NAMES)


def nested_records(document: Any, name: str, size: int, options: ReadOptions) -> Nested | None:
    """Find the list that the options name, or else the one list of labelled examples.

    Returns None if the document, which has `size` characters, has no list.

    Raises:
        SkimError: If no list fits, or several do.
    """
    lists: dict[_Path, _List] = {}
    for path, around, items in _walk(document, (), (), name):
        if path not in lists:
            check_shape(name, len(lists))
            lists[path] = _List(path, around)
        lists[path].groups.append((around, items))
    if not (every := [*lists.values()]):
        return None
    wanted = tuple(f".{column}".lower() for column in options.text_columns)
    asked = [x for x in every if any(f".{n}".lower().endswith(wanted) for n in x.names)]
    with_texts = {x.path: x for x in asked or every if x.holds_texts}
    found = [  # The comments under a ticket are not texts of their own.
        x
        for x in with_texts.values()
        if x.is_called(_TEXTS) or not any(at in with_texts for at, _ in x.around)
    ]
    found = [x for x in found if x.labels] or found
    found = [x for x in found if x.is_called(_EXAMPLES)] or found or asked
    only = found or [x for x in every if len(x.path) <= 1 and "" not in x.fields]
    if len(only) == 1:
        inner = (x for x in every if x.around and x.around[-1][0] == only[0].path)
        if asked or not any(x.has_sentences for x in inner):
            return _flattened(only[0], name, size)
    choices = [repr(n) for x in (found if len(found) > 1 else every) for n in x.names]
    advice = f"Pass --text-column, with one of these nested names: {some(choices, 30)}."
    if len(only) > 1 and all(_PARTS.intersection(x.path) for x in only):
        advice = "Save each key as a file, such as train.json and test.json, and pass their folder."
    raise SkimError(f"Cannot tell which list in {name} holds the texts. {advice}")


def is_group(record: Any) -> bool:
    """Tell whether a record is a list of examples under a label, and not one row."""
    if not isinstance(record, dict):
        return False
    names = _EXAMPLES if isinstance(record.get("text"), str) else _TEXTS
    return any(type(x) is list and is_named(str(key), names) for key, x in record.items())


def joined(item: Any) -> Any:
    """Join an example that Dialogflow or Snips has cut into pieces at its entities."""
    match item:
        case {"data": [{"text": _}, *_] as pieces} | {"parts": [{"text": _}, *_] as pieces}:
            if all(map(_is_bare_example, pieces)) and str not in map(type, pieces):
                rest = {key: value for key, value in item.items() if value is not pieces}
                return {"text": "".join(str(piece["text"]) for piece in pieces)} | rest
    return item


def flat(record: dict[Any, Any]) -> dict[str, Any]:
    """Give each field of an inner object a key of its own: `outer.inner`."""
    fields: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict) and label_studio_labels(value) is None:
            fields |= {f"{key}.{name}": item for name, item in value.items()}
        else:
            fields[str(key)] = value
    return fields


def _walk(
    node: Any, path: _Path, around: _Around, name: str
) -> Iterator[tuple[_Path, _Around, Any]]:
    """Yield each list that has items, with its path and the records around it."""
    check_depth(name, len(path))
    # Within an intent, the keys of such an object are more likely languages than labels.
    if type(node) is dict and (not around or is_named(path[-1], LABEL_NAMES)) and _is_keyed(node):
        node = [
            {"label": key, **(value if type(value) is dict else {"examples": value})}
            for key, value in node.items()
            if type(value) in (list, dict)
        ]
    parents = [(node, around)] if type(node) is dict else []
    if type(node) is list and node:
        yield path, around, (items := [*map(joined, node)])
        records = (x for x in items if type(x) is dict)
        parents = [
            (x, (*around, (path, x)))
            for x in records
            if type(x.get("text")) is not str or is_group(x)
        ]
    for parent, outer in parents:
        for key, value in parent.items():
            if type(value) in (list, dict):
                yield from _walk(value, (*path, str(key)), outer, name)


def _is_keyed(node: dict[Any, Any]) -> bool:
    """Tell whether an object's keys are labels, as in `{"billing": [texts], "login": [texts]}`."""
    groups = {str(key).lower(): x for key, x in node.items() if type(x) in (list, dict)}
    if len(groups) < 2 or groups.keys() <= _PARTS or groups.keys() & {*_EXAMPLES, "responses"}:
        return False
    if all(map(is_group, groups.values())):
        return True
    bare = (type(x) is list and all(map(_is_bare_example, map(joined, x))) for x in groups.values())
    return all(bare) and not ({"text", "texts"} & groups.keys() and names_both([*groups]))


def _is_bare_example(item: Any) -> bool:
    if isinstance(item, dict):
        return "text" in item and not any(is_named(str(key), LABEL_NAMES) for key in item)
    return isinstance(item, str | None)


def _plain(record: dict[Any, Any]) -> dict[str, Any]:
    """Return the fields that hold one value, or a list of labels."""
    return {
        key: value
        for key, value in flat(record).items()
        if not isinstance(value, list | dict)
        or (is_named(key, LABEL_NAMES) and dict not in map(type, [value, *value]))
    }


def _flattened(found: _List, name: str, size: int) -> Nested:
    if not found.around:
        return Nested([x for _, items in found.groups for x in items], ".".join(found.path))
    depth = len(found.around[0][0])
    own, unpacked = ".".join(found.path[depth:]), 0
    records: list[dict[str, Any]] = []
    text = f"{own}.text" if "text" in found.fields else own  # Examples may be bare, or records.
    for around, items in found.groups:
        shared = {
            ".".join((*at[depth:], key)): value
            for at, record in around
            for key, value in _plain(record).items()
        }
        unpacked += len(items) * sum(CELL_BYTES + len(str(value)) for value in shared.values())
        check_expansion(name, size, unpacked)
        records += (shared | flat({own if type(x) is dict else text: x}) for x in items)
    labels = tuple(".".join(path[depth:]) for path in found.labels)
    text = text if {"", "text"} & {*found.fields} else ""
    return Nested(records, ".".join(found.path[:depth]), text, labels)
