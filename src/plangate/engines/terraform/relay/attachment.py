"""One Terraform command's use of the relay, and the connections that it opens."""

import threading
from collections.abc import Set

from plangate.engines.terraform.relay.errors import Unservable
from plangate.engines.terraform.relay.process import Process
from plangate.engines.terraform.relay.provider import Provider


class Attached:
    def __init__(self, types: Set[str] | None) -> None:
        self.env: dict[str, str] = {}  # to add to the command's environment
        self.doubt = ""  # a reason to discard the command's result and run it the stock way
        self.types = types
        self.over = False

    def distrust(self, reason: str) -> None:
        if not self.over:  # calls that are cut off by the clean-up say nothing about the result
            self.doubt = self.doubt or reason


class Connection:
    """Terraform opens one for each instance of a provider, where it would otherwise start a process."""

    def __init__(self, attached: Attached, provider: Provider) -> None:
        self.attached = attached
        self.provider = provider
        self.process: Process | None = None
        self._configured = threading.Lock()

    def claim(self) -> Process:
        if not self._configured.acquire(blocking=False):
            raise Unservable(f"one instance of {self.provider.locked.address} was configured twice")
        self.process = self.provider.claim()
        if self.attached.over:
            raise Unservable("the command has ended")
        return self.process
