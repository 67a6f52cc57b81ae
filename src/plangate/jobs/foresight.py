"""The agent's trial where Atlantis is the only path to the cloud. It predicts each plan, as the gate does there."""

from contextlib import AbstractContextManager
from typing import cast

from msgspec.structs import replace

from plangate.changes.errors import NotChecked
from plangate.changes.plan import State
from plangate.changes.settings import Settings
from plangate.changes.stack import Stack
from plangate.engines.terraform.engine import Planned
from plangate.engines.terraform.kept import Kept
from plangate.engines.terraform.offline.predict import predict
from plangate.engines.terraform.offline.private import private_workspace
from plangate.jobs.trial import Trial
from plangate.pipeline.dockerfiles import empty_plan


class Foresight(Trial):
    """No credential, backend or state is used."""

    def __init__(self, stack: Stack, settings: Settings) -> None:
        super().__init__(replace(stack, sandbox=True), settings)

    def state(self) -> State:
        raise NotChecked("Only Atlantis reads this repository's state", "", "Work from the source.")

    def _keep(self) -> AbstractContextManager[Kept]:
        private = private_workspace(self.stack, relay=self.settings.terraform.relay, kind=Kept)
        return cast(AbstractContextManager[Kept], private)

    def _read_state(self) -> None:
        return None

    def _make_plan(self) -> Planned:
        predicted = predict(self._engine, {})  # the folder itself is the base
        return replace(empty_plan(self.stack, {}, {}, self.secrets), plan=predicted.plan, json=predicted.json)

    def _needed_lock(self) -> None:
        """The workspace's lock names our own copies of the providers."""
        return
