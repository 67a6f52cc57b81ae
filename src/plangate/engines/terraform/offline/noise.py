"""Cancels what the base also shows against its own made-up state, since the change did not cause it."""

from typing import Any

from plangate.engines.terraform.offline.state import Entry, after_of, managed
from plangate.review.values import has_unknown
from plangate.source.difference import Difference, shape
from plangate.source.graph import read_by
from plangate.source.hcl import Block
from plangate.source.index import split


def cancel(document: dict[str, Any], own: dict[str, Any], difference: Difference) -> None:
    """Edits the change's plan in place. `own` is the base's plan against the same state."""
    earlier = {entry["address"]: entry for entry in managed(own)}
    for entry in managed(document):
        noise = earlier.get(entry.get("previous_address") or entry["address"])
        if noise and entry["change"]["before"]:
            entry["change"]["before_sensitive"] = noise["change"].get("after_sensitive", {})
            if entry["change"]["after"] and noise["change"]["actions"] != ["no-op"]:
                _cancel(entry, noise, difference)
    for name, output in document.get("output_changes", {}).items():
        same = output == own.get("output_changes", {}).get(name) or output["before"] is None
        if same and output["actions"] != ["delete"] and not difference.upstream([f"output.{name}"]):
            output["actions"] = ["no-op"]


def _cancel(entry: Entry, noise: Entry, difference: Difference) -> None:
    delta, old, new = entry["change"], after_of(noise), after_of(entry)

    def is_real(name: str) -> bool:
        if has_unknown(new.get(name)) and _is_touched(difference, noise["address"], entry["address"], name):
            return True
        return bool(old.get(name) != new.get(name))

    false = noise["change"].get("replace_paths", [])
    paths = [path for path in delta.get("replace_paths", ()) if path not in false or is_real(path[0])]
    if paths:
        delta["replace_paths"] = paths
        return
    if len(delta["actions"]) > 1 and entry.get("action_reason") != noise.get("action_reason"):
        return  # the replacement was asked for, or triggered
    real = set(filter(is_real, old | new))
    kept = {name: value for name, value in delta["before"].items() if name not in real}
    delta["after"] = kept | {name: value for name, value in delta["after"].items() if name in real}
    delta["after_unknown"] = {name: value for name, value in delta.get("after_unknown", {}).items() if name in real}
    delta["actions"] = ["update" if real else "no-op"]
    delta.pop("replace_paths", None)
    entry.pop("action_reason", None)


def _is_touched(difference: Difference, old_address: str, address: str, name: str) -> bool:
    """Two unknown values are the same only if the same source gives them."""
    old, new = difference.before.find(old_address), difference.after.find(address)
    if old is None or new is None:
        return True
    old, new = _only(old, name), _only(new, name)
    inputs = read_by(difference.after, split(address)[0], new.all_attributes())
    return (
        shape(old)[0][2:] != shape(new)[0][2:] or shape(old)[1:] != shape(new)[1:] or bool(difference.upstream(inputs))
    )


def _only(block: Block, name: str) -> Block:
    attributes = {key: value for key, value in block.attributes.items() if key == name}
    return block.holding(attributes, [each for each in block.blocks if name in (each.kind, *each.labels)])
