"""Masking finds a copy of a secret, but not one that was reversed, sliced or compared.

So a model may pass a secret along as it is, and may compute with it only while Terraform keeps it marked.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from plangate.agent.summaries import as_json
from plangate.changes.address import without_keys
from plangate.changes.errors import PlangateError, Refused
from plangate.changes.masking import MASK, looks_secret
from plangate.changes.plan import Resource
from plangate.pipeline.draft import Draft
from plangate.source import scopes
from plangate.source.evaluation import Evaluation
from plangate.source.expressions import Expression
from plangate.source.hcl import Block, parse
from plangate.source.index import Index, split
from plangate.source.literals import file_literals
from plangate.source.tree import join

COPYING = ("jsonencode", "yamlencode", "merge", "concat", "coalesce", "try", "tostring", "sensitive")
READING = ("file", "filebase64", "templatefile")
HIDING = ("sensitive", "length")  # their result gives no secret away


def refuse_reworked_secrets(draft: Draft, proposed: Index) -> None:
    trace = _Trace(draft, proposed)
    for prefix, module in proposed.modules.items():
        for file in () if module.remote else module.files:
            before = draft.original.tree.read(file.name) or b""
            if before == file.content:
                continue
            old = {each.expression.shape() for each in parse(file.name, before).all_attributes()}
            for new in (each for each in file.all_attributes() if each.expression.shape() not in old):
                parts = [new.expression] if new.name == "for_each" else _computed(new.expression)
                if any(trace.carries_secret(prefix, part) for part in parts):
                    raise Refused(
                        "That computes with a secret, so nothing was written",
                        f"{file.name}:{new.line}: the value of `{new.name}` could show in a plan or an error.",
                        "Pass the secret on as it is, or wrap it in sensitive() before anything else is done to it.",
                    )


def _computed(expression: Expression) -> Iterator[Expression]:
    """The outermost parts that do more than copy what they are given."""
    pending = [expression]
    while pending:
        part = pending.pop()
        function = part.value.removeprefix("core::") if part.kind == "call" else ""
        if part.kind == "conditional":
            yield part.parts[0]
            pending += part.parts[1:]
        elif part.kind == "step":
            yield part.parts[1]
            pending.append(part.parts[0])
        elif function in READING:
            yield from part.parts
        elif part.kind in ("template", "tuple", "object") or function in COPYING:
            pending += part.parts
        elif part.kind not in ("literal", "name"):
            yield part


class _Trace:
    """Follows an expression back to where its values come from."""

    def __init__(self, draft: Draft, index: Index) -> None:
        self._draft = draft
        self._index = index

    def carries_secret(self, module: str, expression: Expression) -> bool:
        pending, seen = [(module, expression)], set[tuple[str, int]]()
        while pending:
            module, part = pending.pop()
            function = part.value.removeprefix("core::") if part.kind == "call" else ""
            if function in HIDING or (module, id(part)) in seen:
                continue
            seen.add((module, id(part)))
            if (
                self._reads_secret(module, part)
                if function in READING
                else part.kind == "literal" and self._is_secret(part.value)
            ):
                return True
            base, keys = part.traversal()
            pending += [(module, inner) for inner in ((base, *keys) if keys else part.parts)]
            for address, block in self._named_by(module, part):
                words = _words(expression) | _words(part)
                if self._holds_secret(address, block, words):
                    return True
                pending += self._sources(address, block, words)
        return False

    def _named_by(self, module: str, part: Expression) -> Iterator[tuple[str, Block]]:
        if part.kind == "step" and part.traversal()[0].kind == "name":
            for address in scopes.targets(self._index, module, next(part.references())):
                block = self._index.find(address)
                if block and not scopes.is_marked(block):
                    yield address, block

    def _holds_secret(self, address: str, block: Block, words: set[str]) -> bool:
        if block.kind == "variable":
            return not split(address)[0] and looks_secret(block.labels[0])  # it may come from the environment
        if block.kind != "resource":
            return False
        objects = (each.values for each in self._existing if without_keys(each.address) == address)
        return any(MASK in as_json(values[name]) for values in objects for name in words & values.keys() or values)

    def _sources(self, address: str, block: Block, words: set[str]) -> list[tuple[str, Expression]]:
        module = split(address)[0]
        if block.kind == "variable" and (given := scopes.given(self._index, module, block.labels[0])):
            return [(scopes.caller(self._index, module)[0], given.expression)]
        read = words if block.kind in ("resource", "data") else {"value", "default"}
        bodies = (block, *block.walk())
        return [(module, each.expression) for body in bodies for name, each in body.attributes.items() if name in read]

    def _reads_secret(self, module: str, call: Expression) -> bool:
        name = Evaluation(self._index).value(module, call.parts[0], {}) if call.parts else None
        if not isinstance(name, str):
            return False  # vetting holds a path that it cannot resolve
        path = join(self._index.folder, name)
        text = (self._index.tree.read(path) or b"").decode(errors="replace")
        return self._is_secret(text) or any(secret in text for secret in file_literals(self._index, path))

    def _is_secret(self, value: object) -> bool:
        return isinstance(value, str) and self._draft.secrets.scrub(value) != value

    @cached_property
    def _existing(self) -> list[Resource]:
        with suppress(PlangateError):  # with no state to read there is no plan either
            return self._draft.state().resources
        return []


def _words(expression: Expression) -> set[str]:
    """Among them are the attributes that it reads."""
    return {part.value for part in expression.walk() if part.kind == "literal" and isinstance(part.value, str)}
