"""Source that may not run until a person clears it."""

from collections.abc import Collection, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from plangate.core.plan import Gap
from plangate.hcl.syntax.blocks import Attribute, Block

ASK = "Leave it as it was, or have a person read it and clear it for this run."

# What a sealed plan never runs: a program or a backend; a provider block or a resource's program, whose inputs only
# the plan can tell to differ; or a provider or type that is new.
Unrun = Literal["", "program", "inputs", "new"]


class Held(Struct, frozen=True, order=True):
    """Source that may not run until a person clears it. It names blocks and files, and quotes no value."""

    file: str
    line: int
    reason: str
    remedy: str = ASK
    # The source of an allowed module has to be read first. If nothing else is held, install it and vet again.
    until_installed: bool = False
    unrun: Unrun = ""
    address: str = ""  # of the block, where it is held for its inputs
    # Whether a person may clear it in a model's proposal. Never so for what could show the model a secret, or for
    # source that could not be vetted.
    clearable: bool = False
    block: str = ""  # the address of the block to read before clearing it
    module_source: str = ""  # the one that clearing it allows

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.reason} {self.remedy}"


def hold(where: Block | Attribute, reason: str, remedy: str = ASK, unrun: Unrun = "") -> Held:
    return Held(where.file, where.line, reason, remedy, unrun=unrun)


def clearable(held: Held, block: str = "") -> Held:
    return replace(held, clearable=True, block=block)


def stopping(held: list[Held], *, sealed: bool) -> list[Held]:
    """The held source that keeps a plan from being made."""
    return [found for found in held if not (sealed and found.unrun)]


def needs_modules(held: list[Held], *, sealed: bool) -> bool:
    """Whether all that keeps the plan from being made is that modules have to be installed and vetted first."""
    rest = stopping(held, sealed=sealed)
    return bool(rest) and all(found.until_installed for found in rest)


def after_prediction(held: Sequence[Held], altered: Collection[str]) -> tuple[list[Held], list[Gap]]:
    """What still blocks an offline review, and notes for the rest. `altered` are the blocks that really change."""
    blocking = [found for found in held if found.unrun in ("", "program") or found.address in altered]
    notes = [
        Gap("", f"A real plan would hold {found.file}:{found.line}. {found.reason}", minor=found.unrun == "inputs")
        for found in held
        if found not in blocking
    ]
    return blocking, notes
