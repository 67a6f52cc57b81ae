"""What serves another agent's calls: one folder, and the workspaces that stay warm in it."""

from functools import cached_property
from os.path import relpath
from pathlib import Path

from plangate.agent.live import Live
from plangate.changes.errors import InputError, NotChecked, Refused
from plangate.changes.masking import Secrets, environment_secrets
from plangate.changes.settings import FILE
from plangate.changes.stack import Stack
from plangate.engines.terraform.kept import Kept
from plangate.pipeline.discovery import all_stacks
from plangate.pipeline.stacks import has_source, is_kubernetes, locate
from plangate.pipeline.trust import Trust, snapshot
from plangate.toolchain import sandbox
from plangate.views.wording import some

MOST_WARM = 3  # each holds its providers' memory


class Desk:
    def __init__(self, folder: Path, *, in_sandbox: bool) -> None:
        self.folder = folder.resolve()
        self.in_sandbox = in_sandbox
        self.at_start = snapshot(self.folder)
        self._warm: dict[tuple[object, ...], Kept] = {}  # the last used is last

    def workspace(self, stack: Stack, *, relay: bool) -> Kept:
        key = stack, relay, sandbox.up() if stack.sandbox else None
        self._warm[key] = self._warm.pop(key) if key in self._warm else Kept(stack, relay=relay).__enter__()
        self.close(keeping=MOST_WARM)
        return self._warm[key]

    def close(self, keeping: int = 0) -> None:
        while len(self._warm) > keeping:
            self._warm.pop(next(iter(self._warm))).__exit__()


class Visit:
    """One call, which sees the folder as it is now."""

    def __init__(self, desk: Desk, folder: str = ".", stack: str = "") -> None:
        self.desk = desk
        self.trust = Trust(desk.folder, desk.at_start)
        self.folder = self.trust.inside(folder)
        self.secrets: Secrets = environment_secrets()
        self._name = stack

    def stacks(self) -> list[Stack]:
        return [self._own(each) for each in all_stacks(self.folder, self.trust.settings, self.desk.in_sandbox)]

    @cached_property
    def live(self) -> Live:
        settings = self.trust.settings
        stack = self._own(locate(self.folder, sandbox=self.desk.in_sandbox, name=self._name, settings=settings)[0])
        if stack.is_unit or is_kubernetes(stack):
            detail = f"{stack.label} is a Terragrunt unit or a Kubernetes stack."
            raise NotChecked("This tool takes a Terraform or OpenTofu root", detail, "Use `check`, or `plangate plan`.")
        if not has_source(stack.folder) and (below := self.stacks()):
            folders = some(list(dict.fromkeys(str(each.folder.relative_to(self.desk.folder)) for each in below)), 30)
            raise InputError("Which stack is meant?", "This folder holds no source.", f"Give `folder`: {folders}.")
        live = Live(stack, self.desk.workspace(stack, relay=settings.terraform.relay), self.trust)
        self.secrets = live.secrets
        return live

    def _own(self, stack: Stack) -> Stack:
        self.trust.inside(relpath(stack.folder, self.desk.folder))
        if stack.home != self.trust.home and (stack.home / FILE).exists():
            raise Refused("That folder has settings of its own", str(stack.home), "Start a server there.")
        return stack
