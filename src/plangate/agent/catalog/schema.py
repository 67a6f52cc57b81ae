"""A module's variables as a JSON schema."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from plangate.core.plan import UNKNOWN
from plangate.hcl.syntax.blocks import Block
from plangate.hcl.syntax.expressions import Expression
from plangate.hcl.syntax.render import Reference

Schema = dict[str, Any]

_SIMPLE = {"string": "string", "number": "number", "bool": "boolean"}
_BOUNDS = {">=": "minimum", "<=": "maximum", ">": "exclusiveMinimum", "<": "exclusiveMaximum"}
# Terraform's regular expressions have classes and anchors that Python would read as something else.
_ONLY_GO = re.compile(r"\[[:\[]|\\[pPzQ]|\(\?<|.\(\?[a-zA-Z]+\)")


def module_schema(variables: list[Block]) -> Schema:
    """A module's variables as a JSON schema, less sensitive ones, whose values would go into the source."""
    usable = [block for block in variables if block.literal("sensitive") is not True]
    return _object(
        {block.labels[0]: _variable(block) for block in usable},
        [block.labels[0] for block in usable if "default" not in block.attributes],
    )


def faults(schema: Schema, values: Mapping[str, Any]) -> list[str]:
    """What is wrong with the values, each with the variable's name."""
    from jsonschema import Draft202012Validator

    found = Draft202012Validator(schema).iter_errors(dict(values))
    known = (fault for fault in found if not isinstance(fault.instance, Reference))  # Terraform checks those
    return sorted(": ".join([*map(str, list(fault.path)[:1]), fault.message]) for fault in known)


def _object(properties: dict[str, Schema], required: list[str]) -> Schema:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _variable(block: Block) -> Schema:
    schema = _type(block.attributes["type"].expression) if "type" in block.attributes else {}
    if description := block.string("description"):
        schema["description"] = description.strip()
    if (default := block.literal("default")) is not None and default is not UNKNOWN:
        schema["default"] = default
    for validation in block.nested("validation"):
        if condition := validation.attributes.get("condition"):
            schema.update(_limits(condition.expression, block.labels[0]))
    return schema


def _type(written: Expression) -> Schema:
    if written.kind != "call" or not written.parts:
        return {"type": _SIMPLE[written.value]} if written.value in _SIMPLE else {}
    inner = written.parts[0]
    match written.value:
        case "list" | "set":
            return {"type": "array", "items": _type(inner)}
        case "map":
            return {"type": "object", "additionalProperties": _type(inner)}
        case "tuple":
            return {"type": "array", "prefixItems": [_type(part) for part in inner.parts]}
        case "object" if inner.kind == "object":
            fields = {str(key.value): value for key, value in inner.pairs()}
            required = [name for name, value in fields.items() if value.value != "optional"]
            return _object({name: _type(value) for name, value in fields.items()}, required)
    return _type(inner)


def _limits(condition: Expression, name: str) -> Iterator[tuple[str, Any]]:
    """The parts of a condition that a schema can say. Terraform still checks all of it."""

    def is_own(part: Expression) -> bool:
        base, keys = part.traversal()
        return base.value == "var" and [key.value for key in keys] == [name]

    def is_unset(part: Expression) -> bool:
        return part.value == "==" and is_own(part.parts[0]) and part.parts[1].constant() is None

    match condition.kind, condition.value, condition.parts:
        case "operation", "&&", parts:
            for part in parts:
                yield from _limits(part, name)
        case ("operation", "||", (test, rest)) | ("conditional", _, (test, _, rest)) if is_unset(test):
            yield from _limits(rest, name)
        case "operation", sign, (value, bound) if sign in _BOUNDS and is_own(value):
            if isinstance(bound.constant(), int | float):
                yield _BOUNDS[sign], bound.constant()
        case "call", "contains", (choices, value) if is_own(value) and isinstance(choices.constant(), list):
            yield "enum", choices.constant()
        case "call", "can", (Expression(kind="call", value="regex", parts=(pattern, value)),) if is_own(value):
            if isinstance(text := pattern.constant(), str) and not _ONLY_GO.search(text):
                yield "pattern", text
