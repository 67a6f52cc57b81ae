"""Finds the credentials in the URLs and HTTP headers that source writes, by the test that a plan's values get."""

from collections.abc import Iterator
from typing import Any

from plangate.hcl.modules import ModuleTree
from plangate.hcl.syntax.blocks import Attribute, Block
from plangate.hcl.values.evaluate import Evaluator, Names, items_of
from plangate.hcl.values.partial import Encoded, Partial
from plangate.secrets.in_headers import header_secrets
from plangate.secrets.in_urls import CALLED_SCHEMES, credential_spans, is_called_url
from plangate.secrets.names import speaks_of_headers

_MOST_INSTANCES = 200


class CallSecrets:
    """Evaluates only what speaks of a URL or a header, and each local once."""

    def __init__(self, index: ModuleTree) -> None:
        self._evaluator = Evaluator(index)

    def in_block(self, module: str, top: Block) -> Iterator[str]:
        label = "".join(top.labels) if top.kind in ("variable", "output") else ""
        for block in (top, *top.walk()):
            if block is not top and any(map(speaks_of_headers, (block.kind, *block.labels))):
                for names in self._instances(module, top, " ".join(one.text for one in block.all_attributes())):
                    for content, inner in self._evaluator.expand(module, block, names):
                        yield from _found("headers", [self._evaluator.body(module, content, inner)])
            for attribute in block.attributes.values():
                name = label if label and attribute.name in ("default", "value") else attribute.name
                yield from self.in_attribute(module, name, attribute, top)

    def in_attribute(self, module: str, name: str, attribute: Attribute, top: Block | None = None) -> Iterator[str]:
        is_headers = speaks_of_headers(name)
        if not (is_headers or "://" in attribute.text or "header" in attribute.text.lower()):
            return
        # An object that is merged with something unknown, or chosen by it, is still written here.
        written = [part for part in attribute.expression.walk() if part.kind == "object"] if is_headers else []
        for names in self._instances(module, top, attribute.text):
            for expression in (attribute.expression, *written):
                yield from _found(name, self._evaluator.value(module, expression, names))

    def _instances(self, module: str, top: Block | None, text: str) -> Iterator[Names]:
        """The values of `each` for a text that uses it."""
        self._evaluator.steps = 0
        repeated = top.attributes.get("for_each") if top and "each." in text else None
        items = items_of(self._evaluator.value(module, repeated.expression, {})) if repeated else None
        for key, value in list(items or ())[:_MOST_INSTANCES]:
            yield {"each": {"key": key, "value": value}}
        if not items:
            yield {}


def _found(name: str, value: Any) -> Iterator[str]:
    value = value.value if isinstance(value, Encoded) else value
    if speaks_of_headers(name):
        yield from header_secrets(name, value)
    if isinstance(value, dict):
        yield from (secret for key, item in value.items() for secret in _found(str(key), item))
    elif isinstance(value, list):
        yield from (secret for item in value for secret in _found("" if isinstance(item, dict) else name, item))
    elif is_called_url(name):
        text = value.filled("x") if isinstance(value, Partial) else str(value)
        if text.startswith(CALLED_SCHEMES):
            yield from (text[start:end] for start, end in credential_spans(text, is_called=True))
