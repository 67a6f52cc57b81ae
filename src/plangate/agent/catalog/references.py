"""Values for a catalog module that refer to another block, written as "${module.key.arn}"."""

import re
from typing import Any

from plangate.core.errors import Refused
from plangate.hcl.syntax.render import Reference

_REFERENCE = re.compile(r'\$\{([A-Za-z_][\w-]*(?:\.[A-Za-z_][\w-]*|\[(?:\d+|\*|"[\w./-]+")\])+)\}', re.ASCII)


def with_references(value: Any) -> Any:
    """The value, with a `Reference` for each string that is one. Any other interpolation is refused."""
    if isinstance(value, dict):
        return {key: with_references(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_references(item) for item in value]
    if not isinstance(value, str):
        return value
    if found := _REFERENCE.fullmatch(value):
        return Reference(found[1])
    if re.search(r"\$\{\s*(?:\w+\(|[\w-]+\.)", value):  # a policy's `${aws:username}` is plain text
        remedy = 'Compute it in a local, and give "${local.NAME}".'
        raise Refused("A value must be a constant or one whole reference", value, remedy)
    return value


def has_references(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(has_references, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Reference)
