"""What chatbot tools and chat models write, after each one's documented format."""

import json
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from test_data_sources import write

from keras_skim.data.read_options import ReadOptions
from keras_skim.data.sources import load, load_texts
from keras_skim.errors import SkimError

GROUPS = {
    "billing": ["I paid twice for May", "Où est ma facture", "refund me please"],
    "no": ["no", "007 is not my code"],
    "question": ["can I ask something", "is anybody there"],
}
PAIRS = [(text, label) for label, texts in GROUPS.items() for text in texts]
REPLIES = ["One moment while I look.", "Let me check that for you."]
ROWS = [{"text": text, "intent": label, "entities": []} for text, label in PAIRS]


def each(make):
    return [make(label, texts) for label, texts in GROUPS.items()]


def pieces(text, key="data"):
    return {key: [{"text": text[:1]}, {"text": text[1:], "entity": "thing"}]}


def pairs(source, **options):
    rows = load(source, ReadOptions(**options)).train
    return list(zip(rows.texts, rows.labels, strict=True))


INTENTS = each(lambda y, x: {"tag": y, "patterns": x, "responses": REPLIES, "context": [""]})
WATSON = {
    "intents": each(
        lambda y, x: {
            "intent": y,
            "description": f"About {y}",
            "examples": [{"text": t} for t in x],
        }
    ),
    "entities": [{"entity": "code", "values": [{"value": "pin", "patterns": ["[0-9]{4}"]}]}],
    "counterexamples": [{"text": "what is the weather"}],
    "dialog_nodes": [{"title": "Hi", "output": {"generic": [{"values": [{"text": REPLIES[0]}]}]}}],
}
DOCUMENTS = {
    "intents.json": {"intents": INTENTS},
    "a bare list of intents": INTENTS,
    "texts under `text`": {
        "intents": each(lambda y, x: {"intent": y, "text": x, "responses": REPLIES})
    },
    "one reply as a message": each(lambda y, x: {"name": y, "message": REPLIES[0], "patterns": x}),
    "one reply as the text": each(lambda y, x: {"intent": y, "text": REPLIES[0], "utterances": x}),
    "buttons": each(lambda y, x: {"tag": y, "examples": x, "buttons": [{"text": "OK"}]}),
    "by language": each(lambda y, x: {"name": y, "utterances": {"en": x}}),
    "Lex": {
        "resource": {
            "intents": each(
                lambda y, x: {
                    "name": y,
                    "sampleUtterances": x,
                    "slots": [{"name": "s", "sampleUtterances": REPLIES}],
                }
            )
        }
    },
    "tickets with comments": {
        "tickets": [{"body": x, "tag": y, "comments": [{"text": "OK"}]} for x, y in PAIRS]
    },
    "rows in rows": {"features": [{"name": "a"}], "rows": [{"row": row} for row in ROWS]},
    "columns": {"x": [text for text, _ in PAIRS], "y": [label for _, label in PAIRS]},
    "from text to label": dict(PAIRS),
    "keyed, beside a setting": {"language": "en", **GROUPS},
    "keyed by label": GROUPS,
    "keyed, under a key": {"version": 2, "intents": GROUPS},
    "keyed, with replies": {y: {"examples": x, "answers": REPLIES} for y, x in GROUPS.items()},
    "keyed, as records": {y: [{"text": text} for text in x] for y, x in GROUPS.items()},
    "in skills": {
        "skills": [{"name": "shop", "intents": each(lambda y, x: {"name": y, "examples": x})}]
    },
    "nlp.js": {
        "name": "Shop",
        "locale": "en-US",
        "data": each(
            lambda y, x: {"intent": y, "utterances": x, "answers": REPLIES, "tests": ["a test"]}
        ),
        "entities": {"hero": {"options": {"cat": ["cat", "kitten"], "dog": ["dog"]}}},
    },
    "Watson": WATSON,
    "Watson actions": {"name": "Shop", "workspace": WATSON},
    "Snips": {
        "language": "en",
        "intents": {y: {"utterances": [*map(pieces, x)]} for y, x in GROUPS.items()},
        "entities": {"snips/datetime": {}, "city": {"data": [{"value": "Oslo", "synonyms": []}]}},
    },
    "Snips' benchmark": {y: [*map(pieces, x)] for y, x in GROUPS.items()},
    "Alexa": {
        "interactionModel": {
            "languageModel": {
                "intents": [
                    {"name": "Stop", "samples": []},
                    *each(lambda y, x: {"name": y, "slots": [{"name": "a"}], "samples": x}),
                ]
            }
        }
    },
    "Dialogflow's API": {
        "intents": each(
            lambda y, x: {
                "name": f"projects/p/agent/intents/{len(y)}",
                "displayName": y,
                "trainingPhrases": [pieces(text, "parts") for text in x],
                "messages": [{"text": {"text": REPLIES}}],
            }
        )
    },
    "LUIS": {
        "intents": each(lambda y, _: {"name": y, "features": []}),
        "patterns": [{"pattern": "pay {sum}", "intent": "billing"}],
        "utterances": ROWS,
    },
    "CLU": {
        "metadata": {"projectKind": "Conversation", "settings": {"confidenceThreshold": 0}},
        "assets": {
            "intents": each(lambda y, _: {"category": y}),
            "utterances": [row | {"language": "en", "dataset": "Train"} for row in ROWS],
        },
    },
    "Rasa's JSON": {
        "rasa_nlu_data": {
            "common_examples": ROWS,
            "regex_features": [{"name": "zip", "pattern": "[0-9]{5}"}],
            "entity_synonyms": [{"value": "box", "synonyms": ["parcel"]}],
        }
    },
}
SAVED = {
    "a.json": lambda document: json.dumps(document),
    "windows.json": lambda x: (
        json.dumps(x, indent=1, ensure_ascii=False).replace("\n", "\r\n").encode("utf-16")
    ),
    "a.yaml": lambda x: yaml.safe_dump(x, allow_unicode=True, sort_keys=False).replace(
        "'no'", "no"
    ),
}


@pytest.mark.parametrize("name", SAVED)
@pytest.mark.parametrize("kind", DOCUMENTS)
def test_nested_examples_give_a_row_each_and_never_a_reply(tmp_path, kind, name):
    path = write(tmp_path, {name: SAVED[name](DOCUMENTS[kind])})
    assert pairs(path) == PAIRS
    assert load_texts(path) == [text for text, _ in PAIRS]


def test_a_group_a_line_is_read_too(tmp_path):
    assert pairs(write(tmp_path, {"a.jsonl": "\n".join(map(json.dumps, INTENTS))})) == PAIRS


def test_equally_long_groups_are_not_taken_for_columns(tmp_path):
    groups = {label: texts[:2] for label, texts in GROUPS.items()}
    assert load(write(tmp_path, {"a.json": json.dumps(groups)})).train.counts().keys() == {*GROUPS}


@pytest.mark.parametrize(
    ("document", "name", "label"),
    [
        ({"x": each(lambda y, x: {"art": y, "sätze": x, "antwort": y * 9})}, "x.sätze", "x.art"),
        ({"x": each(lambda y, x: {"tag": y, "sätze": x, "antworten": REPLIES})}, "x.sätze", None),
        (each(lambda y, x: {"tag": y, "message": y * 9, "phrases": x}), "phrases", None),
        (each(lambda y, x: {"name": y, "utterances": {"en": x, "fr": x}}), "utterances.en", None),
        ({"old": ROWS[:2], "new": ROWS}, "new.text", "new.intent"),
        ({"responses": INTENTS, "more": [{"n": 1}]}, "responses.patterns", "tag"),
    ],
)
def test_an_unclear_document_lists_names_that_work(tmp_path, document, name, label):
    path = write(tmp_path, {"a.json": json.dumps(document)})
    with pytest.raises(SkimError, match=f"--text-column.*{re.escape(name)}"):
        load(path)
    assert pairs(path, text_column=name, label_column=label) == PAIRS


RASA = """\
# Our bot
version: "3.1"
nlu:
- regex: pin
  examples: |
    - \\d{4}
- intent: billing
  examples: |
    - I paid [twice](count:2) for [May]{"entity": "month", "role": "due"}
    - Où est ma [facture][{"entity": "paper"}, {"entity": "bill"}]

    - refund me please
- intent: no
  metadata:
    sentiment: negative
  examples:
  - text: |
      no
    metadata:
      sentiment: neutral
  - text: "[007](code) is not my code"
- lookup: banks
  examples: |
    - First Bank
- intent: question
  examples: |
    - can I ask something
    - is anybody there
responses:
  utter_wait:
  - text: One moment while I look.
"""
SNIPS = """\
type: entity
name: month
values: [May, [June, Jun]]
---
type: intent
name: billing
slots: [{name: due, entity: month}]
utterances:
  - I paid [count:snips/number](twice) for [due](May)
  - Où est ma [facture]
  - refund me please
---
type: intent
name: no
utterances: [no, 007 is not my code]
---
type: intent
name: question
utterances: [can I ask something, is anybody there]
"""


@pytest.mark.parametrize("name", ["nlu.yml", "nlu"])
@pytest.mark.parametrize("content", [RASA, SNIPS], ids=["Rasa", "Snips"])
def test_rasa_and_snips_lose_their_own_markup(tmp_path, content, name):
    saved = content.replace("\n", "\r\n").encode("utf-8-sig")
    assert pairs(write(tmp_path, {name: saved})) == PAIRS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("nlu:\n- intent: a\n  examples: [x\n", r"not valid YAML .*line \d"),
        ("a: [one two]\nb: [three]\na: [four]\n", r"'a' repeats.*line 3"),
        ("a: !!python/object/apply:os.getcwd []\n", "not valid YAML"),
        ("a: &a [*a]\n", "unpacks to"),
        ("version: '3.1'\nresponses:\n  utter_hi:\n  - text: Hi\n", "without examples"),
        ("stories:\n- story: a\n  steps:\n  - intent: hi\n", "without examples"),
        ("", "is empty"),
    ],
)
def test_yaml_that_gives_no_rows_names_the_cause(tmp_path, content, cause):
    with pytest.raises(SkimError, match=cause):
        load(write(tmp_path, {"a.yml": content}))


def test_a_rasa_project_is_never_a_folder_of_classes(tmp_path):
    write(tmp_path, {"data/nlu.yml": RASA, "actions/actions.py": "pass", "config.yml": "a: b"})
    with pytest.raises(SkimError, match="files themselves"):
        load(tmp_path)


@pytest.mark.parametrize("edition", ["ES", "CX"])
def test_a_dialogflow_agent_gives_its_training_phrases(tmp_path, edition):
    files = {"agent.json": {}, "entities/place_entries_en.json": [{"value": "Oslo"}]}
    for label, texts in GROUPS.items():
        stem = f"intents/{label}_"
        if edition == "ES":
            files[f"{stem}.json"] = {"name": label, "responses": [{"speech": REPLIES}]}
            files[f"{stem}_usersays_en.json"] = [*map(pieces, texts)]
        else:
            files[f"{stem}/{label}_.json"] = {"name": "8f3a", "displayName": label}
            phrases = [pieces(text, "parts") for text in texts]
            files[f"{stem}/trainingPhrases/en.json"] = {"trainingPhrases": phrases}
    write(tmp_path, {name: json.dumps(value) for name, value in files.items()})
    assert pairs(tmp_path) == pairs(tmp_path / "intents") == PAIRS


def turns(*contents, role="role", content="content", names=("user", "assistant")):
    said = [{role: names[i % 2], content: x} for i, x in enumerate(contents)]
    return [{role: "system", content: "Name the team."}, *said]


CALL = {"role": "assistant", "content": None}
CHATS = {
    "OpenAI": lambda x, y: {"messages": turns(x, y)},
    "few-shot": lambda x, y: {"messages": turns("An example", "other", x, f" {y}\n")},
    "parts": lambda x, y: {"messages": turns([{"type": "text", "text": x}, {"type": "image"}], y)},
    "ShareGPT": lambda x, y: {
        "id": x[:2],
        "conversations": turns(x, y, role="from", content="value", names=("human", "gpt")),
    },
    "JSON reply": lambda x, y: {"messages": turns(x, json.dumps({"label": y, "why": x}))},
    "fenced reply": lambda x, y: {"messages": turns(x, f'```json\n{{"team": "{y}"}}\n```')},
    "tool call": lambda x, y: {
        "messages": [
            *turns(x),
            CALL | {"tool_calls": [{"function": {"arguments": f'{{"a": "{y}"}}'}}]},
        ]
    },
    "request and response": lambda x, y: {
        "request": {"model": "m", "messages": turns(x)},
        "response": {"choices": [{"message": {"role": "assistant", "content": y}}]},
    },
    "a label of its own": lambda x, y: {"messages": turns(x, REPLIES[0]), "intent": y},
    "bare turns": turns,
}


@pytest.mark.parametrize("lines", [True, False])
@pytest.mark.parametrize("kind", CHATS)
def test_a_chat_log_gives_the_users_last_turn_and_its_answer(tmp_path, kind, lines):
    records = [CHATS[kind](*pair) for pair in PAIRS]
    content = "\n".join(map(json.dumps, records)) if lines else json.dumps(records)
    assert pairs(path := write(tmp_path, {"log.json": content})) == PAIRS
    assert load_texts(path) == [text for text, _ in PAIRS]


def test_a_turn_without_an_answer_never_gets_an_earlier_one(tmp_path):
    records = [{"messages": turns("a b", "x")}, {"messages": turns("a b", "x", "c d")}]
    data = load(write(tmp_path, {"log.jsonl": "\n".join(map(json.dumps, records))}))
    assert (data.train.texts, data.skipped) == (["a b"], {"no label": 1})


def test_free_replies_are_no_labels(tmp_path):
    records = [{"messages": turns(f"Hi {i}", f"Well, hello there number {i}")} for i in range(12)]
    with pytest.raises(SkimError, match="replies"):
        load(write(tmp_path, {"log.jsonl": "\n".join(map(json.dumps, records))}))


KEYS = "text label intent examples patterns responses data parts messages role user content nlu"
WORDS = st.sampled_from([*KEYS.split(), "type", "utterances", "a longer sentence"])
VALUES = st.recursive(
    st.none() | st.integers(0, 1) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=14,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(VALUES, st.sampled_from([None, "text", "examples"]), st.sampled_from(["a.json", "a.yml"]))
def test_any_document_gives_rows_or_a_skim_error(tmp_path_factory, value, column, name):
    path = write(tmp_path_factory.getbasetemp(), {name: json.dumps(value)})
    try:
        texts = load(path, ReadOptions(column)).train.texts
    except SkimError as error:
        texts = [] if name in str(error) else [error]
    assert all(isinstance(text, str) for text in texts)
