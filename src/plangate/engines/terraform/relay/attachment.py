"""One Terraform command's use of the relay."""

from collections.abc import Callable, Set


class Attached:
    def __init__(self, types: Set[str] | None, on_reuse: Callable[[], None] | None = None) -> None:
        self.env: dict[str, str] = {}  # to add to the command's environment
        self.doubt = ""  # a reason to discard the command's result and run it the stock way
        self.types = types
        self.on_reuse = on_reuse
        self.over = False

    def distrust(self, reason: str) -> None:
        if not self.over:  # calls that are cut off by the clean-up say nothing about the result
            self.doubt = self.doubt or reason
