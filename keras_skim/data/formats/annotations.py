"""Records from annotation tools: Label Studio, Prodigy, doccano and spaCy."""

from typing import Any, NamedTuple

from keras_skim.data.cells import as_cell
from keras_skim.data.labels.splitting import chosen, true_keys
from keras_skim.data.tables.verdicts import DISPUTED, PRODIGY_ANSWERS

_PRODIGY_KEYS = {"_input_hash", "_task_hash", "label", "accept"}
_LABEL_STUDIO_KEYS = {"annotations", "completions", "predictions", "file_upload"}


class Annotated(NamedTuple):
    """A record's own fields, and its labels by the name of their column."""

    tool: str
    fields: dict[str, Any]
    labels: dict[str, Any]


def annotated(record: dict[str, Any]) -> Annotated | None:
    """Find the labels in a record that an annotation tool wrote. Return None for any other."""
    answer, annotations = record.get("answer"), record.get("annotations", record.get("completions"))
    if answer in PRODIGY_ANSWERS and not _PRODIGY_KEYS.isdisjoint(record):
        key = "accept" if "accept" in record else "label"
        return Annotated("Prodigy", _without(record, key), {key: record.get(key)})
    if isinstance(cats := record.get("cats"), dict):
        return Annotated("spaCy", _without(record, "cats"), {"cats": true_keys(cats)})
    annotations = _objects(annotations)
    if isinstance(record.get("data"), dict) and not _LABEL_STUDIO_KEYS.isdisjoint(record):
        fields = {"id": record.get("id"), **record["data"]}
        labels = _label_studio_choices(annotations)
        fields = {f"data.{key}" if key in labels else key: value for key, value in fields.items()}
        return Annotated("Label Studio", fields, labels)
    spans = any("start_offset" in annotation for annotation in annotations)
    if {"annotation_approver", "annotations"} <= record.keys() and not spans:
        labels = {"label": [annotation.get("label") for annotation in annotations]}
        return Annotated("doccano", _without(record, "annotations"), labels)
    return None


def spacy_records(value: Any) -> list[Any]:
    """Spell spaCy's `[text, {"cats": ...}]` and its JSON training format as plain records."""
    match value:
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
    """Take the ground truth if there is one, or else what all the annotators chose."""
    done = [a for a in annotations if not a.get("was_cancelled") and not a.get("skipped")]
    answers: dict[str, list[list[str]]] = {}
    for annotation in [a for a in done if a.get("ground_truth")] or done:
        for result in _objects(annotation.get("result")):
            if (choices := chosen(result.get("value"))) is not None:
                name = str(result.get("from_name", "label"))
                answers.setdefault(name, []).append(sorted(map(as_cell, choices)))
    return {
        name: first if all(x == first for x in others) else {DISPUTED: [first, *others]}
        for name, (first, *others) in answers.items()
    }


def _objects(values: Any) -> list[dict[str, Any]]:
    return [value for value in values if isinstance(value, dict)] if type(values) is list else []


def _without(record: dict[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in record.items() if name != key}
