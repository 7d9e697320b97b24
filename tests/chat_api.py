"""A stand-in for an OpenAI-compatible API, for `faking`. It is always right on the toy rows."""

import json

from conftest import oracle


def text_of(asked):
    """Return the text that a request asks about."""
    return json.loads(asked["messages"][-1]["content"])["text"]


def completion(content, finish_reason="stop", **more):
    message = {"role": "assistant", "content": content}
    return {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason, **more}]}


def chat(call):
    (label,) = oracle([text_of(call.asked)])[0]
    call.reply(completion(json.dumps({"label": label})))


def error(message="", **more):
    return {"error": {"message": message, **more}}


def texts_sent(api):
    return [text_of(asked) for _, asked in api.calls]
