"""A review in each of its formats. Every one ends with a newline."""

import json
import re

import msgspec

from plangate.core.review import Review
from plangate.views import markdown, text

FORMATS = ("text", "json", "markdown", "sarif")


def render(
    review: Review,
    form: str,
    *,
    colour: bool = False,
    full: bool = False,
    origin: str = "",
    limit: int = markdown.COMMENT_LIMIT,
) -> str:
    """A review in one format. In text, `full` lists every change and every edit, for a person who approves it.

    `origin` is the file that SARIF points at when a finding has no source, and `limit` is the room for Markdown.
    """
    match form:
        case "text":
            return text.render(review, colour=colour, full=full)
        case "markdown":
            return markdown.render(review, limit=limit)
        case "json":
            return as_json(review)
        case "sarif":
            from plangate.views import sarif

            return as_json(sarif.log(review, origin))
        case "html":
            from plangate.views.html.report import of_review

            return of_review(review)
    raise ValueError(f"no such format: {form}")


def as_json(value: object) -> str:
    """Indented JSON that is all ASCII, so that printing it cannot steer a terminal."""
    encoded = msgspec.json.format(msgspec.json.encode(value), indent=2).decode()
    if not encoded.isascii():
        encoded = re.sub(r"[^\x00-\x7f]+", lambda found: json.dumps(found[0])[1:-1], encoded)
    return encoded.replace("\x7f", "\\u007f").replace("##", "#\\u0023") + "\n"
