"""Logs of calls to a chat model, in OpenAI's and ShareGPT's forms."""

import json
from contextlib import suppress
from typing import Any

TURN_KEYS = ("messages", "conversations", "conversation")
_ROLES = {"user": "user", "human": "user"} | dict.fromkeys(
    ["assistant", "gpt", "model"], "assistant"
)


def turns_of(record: dict[str, Any]) -> list[dict[str, Any]]:
    """Return a record's turns, with the reply last if it is logged beside the request."""
    request = record.get("request") or record.get("body")
    for holder in (record, request) if isinstance(request, dict) else (record,):
        for key in TURN_KEYS:
            if type(turns := holder.get(key)) is list and any(map(_role, turns)):
                return [*filter(_role, turns), *_replies(record)]
    return []


def last_exchange(turns: list[dict[str, Any]]) -> tuple[str, dict[str, Any]]:
    """Return the user's last turn, and the assistant's answer to it, by the name of its column.

    An answer in JSON, or a call of a tool, gives a column for each of its keys.
    """
    last = max((i for i, turn in enumerate(turns) if _role(turn) == "user"), default=-1)
    text = _content(turns[last]) if last >= 0 else ""
    answer = next(filter(None, map(_content, reversed(turns[last + 1 :]))), "")
    with suppress(ValueError, RecursionError):
        fields = json.loads(answer.strip().strip("`").removeprefix("json"))
        if isinstance(fields, dict):
            return text, {f"assistant.{key}": value for key, value in fields.items()}
        if isinstance(fields, str | list):
            return text, {"assistant": fields}
    return text, {"assistant": answer} if answer else {}


def _role(turn: Any) -> str | None:
    return _ROLES.get(str(turn.get("role", turn.get("from")))) if type(turn) is dict else None


def _replies(record: dict[str, Any]) -> list[dict[str, Any]]:
    match record.get("response", record):
        case {"choices": [{"message": dict(turn)}, *_]}:
            return [turn]
        case str(content):
            return [{"role": "assistant", "content": content}]
    return []


def _content(turn: dict[str, Any]) -> str:
    match turn.get("content", turn.get("value")), turn.get("tool_calls"):
        case _, [{"function": {"arguments": str(arguments)}}, *_]:
            return arguments
        case list(parts), _:
            texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
            return "\n".join(text for text in texts if isinstance(text, str))
        case content, _:
            return "" if content is None else str(content)
    return ""
