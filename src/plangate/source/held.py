"""Source that may not run until a person clears it."""

from msgspec import Struct

from plangate.source.hcl import Attribute, Block

ASK = "Leave it as it was, or have a person read it and clear it for this run."


class Held(Struct, frozen=True, order=True):
    """It names blocks and files, and quotes no value."""

    file: str
    line: int
    reason: str
    remedy: str = ASK
    # The source of an allowed module has to be read first. If nothing else is held, install it and vet again.
    until_installed: bool = False

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.reason} {self.remedy}"


def hold(where: Block | Attribute, reason: str, remedy: str = ASK) -> Held:
    return Held(where.file, where.line, reason, remedy)
