"""E-mail, as its subject and its decoded body."""

import html
import re

from keras_skim.data.cells import as_cell
from keras_skim.data.files import ByteFile
from keras_skim.errors import SkimError

_MBOX_LINE = rb"From \S+ +\w{3} \w{3} [^\n]{0,40}\d{4}[^\n]{0,40}\n"
_HEADERS = re.compile(rb"(?:%s)?((?:[\w-]+:[^\n]*\n(?:[ \t][^\n]*\n)*+)++)" % _MBOX_LINE)
_HIDDEN = re.compile(r"<(style|script)\b[^<>]*>[^<]*|<[^<>]*>", re.IGNORECASE)


def is_mail(file: ByteFile) -> bool:
    """Tell whether a file is named `.eml`, or starts with the headers of a message."""
    headers = _HEADERS.match(file.rewound().read(50_000).removeprefix(b"\xef\xbb\xbf"))
    names = set(re.findall(rb"(?m)^[\w-]+", headers[1].lower())) if headers else set()
    usual = names & {
        b"from",
        b"to",
        b"subject",
        b"date",
        b"message-id",
        b"received",
        b"content-type",
    }
    return file.name.lower().endswith(".eml") or (b"from" in usual and len(usual) > 1)


def mail_texts(file: ByteFile) -> list[str]:
    """Return the text of a message, or of each one in an mbox file. Attachments are left out."""
    from email import message_from_bytes, policy

    content, texts = file.rewound().read().removeprefix(b"\xef\xbb\xbf"), []
    for raw in filter(None, re.split(rb"(?m)^%s" % _MBOX_LINE, content)):
        try:
            message = message_from_bytes(raw, policy=policy.default)
            part, body = message.get_body(("plain", "html")), ""
            if part is not None:
                if part.get_content_charset() is None:
                    part.set_param("charset", "utf-8")
                body = part.get_content()
                if part.get_content_subtype() == "html":
                    body = " ".join(html.unescape(_HIDDEN.sub(" ", body)).split())
            lines = (str(message.get("subject", "")).strip(), body.replace("\r\n", "\n").strip())
        except Exception as error:  # The parser raises many kinds for a malformed header.
            raise SkimError(f"{file.name} is mail that cannot be decoded ({error}).") from error
        texts.append(as_cell("\n".join(filter(None, lines))))
    return texts
