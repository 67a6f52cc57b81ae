"""A stack that a proposal starts. Its folder is made only when its source is written."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from plangate.core.errors import InputError, Refused
from plangate.core.settings import Settings
from plangate.core.stack import Stack
from plangate.engines.kinds import layout_of
from plangate.hcl.backends import Location
from plangate.hcl.index import Index
from plangate.repo.private_files import readable
from plangate.repo.tree import Folder, is_outside, join
from plangate.stacks.declared import answers_to, stacks_in
from plangate.stacks.dependencies import Links
from plangate.stacks.environments import family
from plangate.views.phrases import some


def new_stacks(home: Path, path: str, settings: Settings, *, sandbox: bool = False, name: str = "") -> list[Stack]:
    """The environments that the settings would give a new folder, or those of them that answer to `name`."""
    tree, parts = Folder(home), path.split("/")
    plain = path == join(path) and path.isprintable() and "\\" not in path and len(path) <= 200
    if not plain or is_outside(path) or any(part.startswith(".") for part in parts) or not readable(f"{path}/main.tf"):
        raise Refused("A stack cannot start there", f"{path!r} is private, or outside the repository.", "Name another.")
    above = ["/".join(parts[: depth + 1]) for depth in range(len(parts))]
    if tree.names(path) or any(tree.is_link(at) or (tree.exists(at) and not tree.is_folder(at)) for at in above):
        detail = f"{path} holds files already, or leads through a file or a link."
        raise Refused("A stack cannot start there", detail, "Name a new folder.")
    stacks = [stack for stack in stacks_in(home, home / path, settings, sandbox) if not name or answers_to(stack, name)]
    if not stacks:
        raise InputError("Which stack is meant?", f"The settings give {path} no stack {name!r}.", "Ask again.")
    return stacks


def insist_on_new_state(stack: Stack, locations: Mapping[Stack, Location | None]) -> None:
    """Refuse a backend that was copied with its key, even one that a person has cleared."""
    for other, place in locations.items():
        if place and place == locations[stack] and other.folder != stack.folder:
            detail = f"{stack.label} would use the state of {other.label}, so each would undo the other."
            raise Refused("A new stack needs a state of its own", detail, "Give its backend a new key.")


def siblings(stack: Stack, stacks: Iterable[Stack]) -> list[Stack]:
    """The stacks in the folders beside this one, and in the same place of another environment."""
    others = (other for other in stacks if other.folder != stack.folder)
    return [other for other in others if family(other) == family(stack) or other.folder.parent == stack.folder.parent]


def local_state_note(stack: Stack, index: Index, links: Links) -> str:
    """A warning for a new stack that would keep its state on this machine, though its siblings do not."""
    kinds = {other.label: links.backend(other)[0] for other in siblings(stack, links.indexes)}
    remote = {label: kind for label, kind in kinds.items() if kind != "local"}
    if stack.sandbox or not remote or layout_of(stack).backend(index)[0] != "local":
        return ""
    return (
        f"{stack.label} would keep its state in a local file, unlike {some(list(remote))} "
        f"({some(sorted(set(remote.values())))}). Give it the same backend with a new key."
    )
