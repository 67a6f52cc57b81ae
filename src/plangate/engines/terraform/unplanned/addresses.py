"""The addresses of objects that a `count` renumbers, or that `import` blocks adopt."""

import json
from collections.abc import Iterator

from plangate.engines.terraform.unplanned.scope import Scope
from plangate.hcl.moves import written_address


def identity(address: str) -> str:
    """The address without `[0]`. Terraform itself moves an object when its block gains or loses a `count`."""
    return address.removesuffix("[0]")


def imported(root: Scope) -> Iterator[str]:
    """The addresses that `import` blocks adopt."""
    for block in root.blocks("import"):
        for instance in root.instances(block) if "to" in block.attributes else ():
            base, keys = block.attributes["to"].expression.traversal()
            steps = (f".{key.value}" if key.is_attribute else _key(root.of(key, instance.names)) for key in keys)
            yield written_address(block.attributes["to"]) if block.source.is_json else str(base.value) + "".join(steps)


def _key(value: object) -> str:
    return f"[{json.dumps(value, ensure_ascii=False, default=repr)}]"
