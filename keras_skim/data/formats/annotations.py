"""Records from annotation tools: Label Studio, Prodigy, doccano and spaCy."""

from typing import Any, NamedTuple

from keras_skim.data.cells import as_cell
from keras_skim.data.formats.chats import TURN_KEYS, last_exchange, turns_of
from keras_skim.data.labels.splitting import label_studio_labels, true_keys
from keras_skim.data.tables.verdicts import DISPUTED, PRODIGY_ANSWERS

_PRODIGY_KEYS = {"_input_hash", "_task_hash", "label", "accept"}
_LABEL_STUDIO_KEYS = {"annotations", "completions", "predictions", "file_upload"}
_TOOL_KEYS = {"answer", "cats", "request", "body", *TURN_KEYS, *_LABEL_STUDIO_KEYS}


class Annotated(NamedTuple):
    """A record's own fields, and its labels by the name of their column."""

    tool: str
    fields: dict[str, Any]
    labels: dict[str, Any]
    text_name: str = ""


def annotated(record: dict[str, Any]) -> Annotated | None:
    """Find the labels in a record from an annotation tool or a chat log, or return None."""
    if _TOOL_KEYS.isdisjoint(record):
        return None
    answer, annotations = record.get("answer"), record.get("annotations", record.get("completions"))
    if answer in PRODIGY_ANSWERS and not _PRODIGY_KEYS.isdisjoint(record):
        key = "accept" if "accept" in record else "label"
        return Annotated("Prodigy", _without(record, key), {key: record.get(key)})
    if isinstance(cats := record.get("cats"), dict):
        zeros = cats and not any(cats.values())  # No label applies, where `{}` is not labelled yet.
        found = dict.fromkeys(cats, 0) if zeros else true_keys(cats) if cats else None
        return Annotated("spaCy", _without(record, "cats"), {"cats": found})
    if turns := turns_of(record):
        text, answer = last_exchange(turns)
        fields = {"user": text} | {k: x for k, x in record.items() if type(x) not in (list, dict)}
        own: dict[str, Any] = {
            key: record[key] for key in ("label", "intent", "category") if key in record
        }
        return Annotated("a chat log", fields | {"user": text}, own or answer, "user")
    annotations = _objects(annotations)
    if isinstance(record.get("data"), dict) and not _LABEL_STUDIO_KEYS.isdisjoint(record):
        done = [a for a in annotations if not a.get("was_cancelled") and not a.get("skipped")]
        labels = _label_studio_choices([a for a in done if a.get("ground_truth")] or done)
        # These two columns of its CSV export tell a task with nothing ticked from one not done.
        first = {"id": "unknown", **done[0]} if done else {}
        fields = {"id": record.get("id"), **record["data"], "annotation_id": first.get("id")}
        fields["annotator"] = as_cell(first.get("completed_by"))
        fields = {f"data.{key}" if key in labels else key: value for key, value in fields.items()}
        return Annotated("Label Studio", fields, labels)
    spans = any("start_offset" in annotation for annotation in annotations)
    if {"annotation_approver", "annotations"} <= record.keys() and not spans:
        labels = {"label": [annotation.get("label") for annotation in annotations] or None}
        return Annotated("doccano", _without(record, "annotations"), labels)
    return None


def plain_records(value: Any) -> list[Any]:
    """Spell a bare list of turns, and spaCy's pairs and training format, as plain records."""
    match value:
        case [{"role": "system" | "developer" | "user"}, *_]:
            return [{"messages": value}]
        case [str(text), {"cats": cats}]:
            return [{"text": text, "cats": cats}]
        case {"paragraphs": [{"cats": list()}, *_] as paragraphs}:
            return [
                {
                    "text": paragraph.get("raw"),
                    "cats": {
                        str(cat.get("label")): cat.get("value")
                        for cat in _objects(paragraph.get("cats"))
                    },
                }
                for paragraph in _objects(paragraphs)
            ]
    return [value]


def _label_studio_choices(annotations: list[dict[str, Any]]) -> dict[str, Any]:
    """Return what all the annotators chose for each question."""
    answers: dict[str, list[list[str]]] = {}
    for annotation in annotations:
        for result in _objects(annotation.get("result")):
            if (choices := label_studio_labels(result.get("value"))) is not None:
                name = str(result.get("from_name", "label"))
                answers.setdefault(name, []).append(sorted(map(as_cell, choices)))
    blank = sum(not annotation.get("result") for annotation in annotations)
    return {
        name: given[0] if given.count(given[0]) == len(given) + blank else {DISPUTED: given}
        for name, given in answers.items()
    }


def _objects(values: Any) -> list[dict[str, Any]]:
    return [value for value in values if isinstance(value, dict)] if type(values) is list else []


def _without(record: dict[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in record.items() if name != key}
