"""Finds the credentials in the URLs and HTTP headers that source writes, by the test that a plan's values get."""

from collections.abc import Iterator
from typing import Any

from plangate.hcl.modules import ModuleTree
from plangate.hcl.syntax.blocks import Attribute, Block
from plangate.hcl.values.evaluate import Evaluator
from plangate.hcl.values.partial import Encoded, Partial
from plangate.secrets.in_headers import header_secrets
from plangate.secrets.in_urls import credential_spans, is_called_url


def secrets_of_calls(index: ModuleTree, module: str, top: Block) -> Iterator[str]:
    """The credentials in one top-level block. Only a block that speaks of a URL or a header is evaluated."""
    parts = (top, *top.walk())
    names = (name for block in parts for name in (block.kind, *block.labels, *block.attributes))
    texts = (attribute.text for attribute in top.all_attributes())
    if any("eader" in name for name in names) or any(map(_may_call, texts)):
        evaluator = Evaluator(index)
        body = evaluator.body(module, top, evaluator.names_in(module, top))
        if top.kind in ("variable", "output"):
            body = {"".join(top.labels): body.get("default", body.get("value"))}
        yield from _found("", body)


def secrets_in_setting(index: ModuleTree, setting: Attribute) -> Iterator[str]:
    """The credentials in one line of a var file."""
    if "eader" in setting.name or _may_call(setting.text):
        yield from _found(setting.name, Evaluator(index).value("", setting.expression, {}))


def _may_call(text: str) -> bool:
    return "eader" in text or "://" in text


def _found(name: str, value: Any) -> Iterator[str]:
    value = value.value if isinstance(value, Encoded) else value
    if "eader" in name:
        yield from header_secrets(name, value)
    if isinstance(value, dict):
        yield from (secret for key, item in value.items() for secret in _found(str(key), item))
    elif isinstance(value, list):
        yield from (secret for item in value for secret in _found(name, item))
    elif is_called_url(name):
        text = value.filled("x") if isinstance(value, Partial) else str(value)
        if text.startswith(("https://", "http://")):
            yield from (text[start:end] for start, end in credential_spans(text, is_called=True))
