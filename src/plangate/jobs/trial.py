"""The plan role's side of the agent's draft. Its folder holds the base, and all that a branch brings is a proposal."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack

from plangate.agent.catalog.entry import MODULES
from plangate.changes.errors import Refused
from plangate.changes.person import Nobody
from plangate.changes.plan import State
from plangate.changes.settings import Settings
from plangate.changes.stack import Stack
from plangate.engines.terraform.engine import Engine, Planned
from plangate.engines.terraform.kept import Kept
from plangate.engines.terraform.scratch import is_state
from plangate.jobs import offlimits
from plangate.jobs.questions import Files, Looked, Tried
from plangate.pipeline import guards
from plangate.pipeline.draft import Draft
from plangate.pipeline.prechecks import Prechecks
from plangate.pipeline.vetting import vetted
from plangate.runs.unkept import Unkept
from plangate.source.dockerfiles import is_dockerfile
from plangate.source.edits import remove_block
from plangate.source.hcl import Block, parse
from plangate.source.protected import is_private_folder
from plangate.source.tree import Commit, Folder, is_outside, join


class Trial(Draft):
    """It takes no state lock, and keeps no plan that could be applied."""

    def __init__(self, stack: Stack, settings: Settings) -> None:
        super().__init__(stack, settings, Unkept(stack.home), Nobody())

    def _open(self, exits: ExitStack) -> None:
        self._kept = exits.enter_context(self._keep())
        self._workspace, self._engine = self._kept, Engine(self._kept)
        self.index, self.secrets = self._kept.index, self._engine.learn_secrets()
        self.only_dockerfiles = False
        exits.callback(self.settle)

    def _keep(self) -> AbstractContextManager[Kept]:
        return Kept(self.stack, relay=self.settings.terraform.relay)

    def settle(self) -> None:
        """Wait until nothing reads the folder."""
        self._prechecks.close()
        self._prechecks = Prechecks(self.stack.root, self.settings)

    def begin(self, rules: Commit, start: Commit, cleared: Callable[[], bool]) -> None:
        """The folder is now where `start` left the base. `cleared` says whether its held source may run."""
        self._rules, self._start_commit, self._cleared = rules, start, cleared
        changed = start.git("diff-tree", "-r", "-z", "--name-only", "--no-renames", "HEAD", start.sha).split(b"\0")
        self._branch = {path: start.read(path) for path in map(os.fsdecode, changed) if self._may_lie_over(path)}
        self._kept.renew(lambda _: None)  # nobody else edits this folder
        self._edits: Files | None = None
        self._review = None
        self._read_state()
        self._has_read_state = True

    def _read_state(self) -> None:
        """With the base's source, which needs no vetting. From here on, whatever the state marks is masked."""
        self._state = self._engine.state()

    def _may_lie_over(self, path: str) -> bool:
        """State, programs and a backend's settings are always the base's."""
        backend = {join(self.stack.path, name) for name in self.stack.backend_config}
        private = is_private_folder(path) or is_state(path) or "terraform.d" in path.lower().split("/")
        return (
            path == join(path)
            and "\0" not in path
            and not (path == "." or is_outside(path) or private or path in backend)
        )

    def look(self, paths: list[str]) -> Looked:
        texts = ((self._start_commit.read(path) or b"").decode(errors="replace") for path in paths)
        return Looked(self._kept.program.name, sorted({each for text in texts for each in self.secrets.found_in(text)}))

    def format(self, name: str, text: str, like: bytes) -> bytes:
        return self._formatted(name, text, like)

    def state(self) -> State:
        return self._state

    def take(self, edits: Files) -> None:
        """Lay the edits over the branch, if the whole may run."""
        if edits == self._edits:
            return
        if strange := [path for path in edits if not self._may_lie_over(path)]:
            raise Refused("That file is not written", repr(strange[0]), "Write the stack's source.")
        overlay, branch = self._used(self._branch | edits), self._used(self._branch)
        held = vetted(self._engine, Folder(self.stack.root), overlay, self.settings.allow)
        if held and branch and self._cleared():
            held = vetted(self._engine, Folder(self.stack.root, branch), overlay, self.settings.allow)
        guards.insist_on_vetted(held)
        self.original = self._index_with(branch)
        offlimits.insist_on_no_secret(self.secrets, self._start_commit, edits)
        self._edits, self._files, self._overlay = edits, overlay, overlay
        self.index, self._review, self._validated = self._index_with(overlay), None, None
        self._propose()
        self._learn_secrets()

    def _used(self, files: Files) -> Files:
        """Nothing else has been vetted, so nothing else goes where Terraform runs."""
        index = self._index_with(files)
        loaded = {self._kept.lock_path, *(file.name for file in index.values)}

        def is_used(path: str) -> bool:
            return files[path] is None or path in loaded or is_dockerfile(path) or guards.uses(index, path)

        return {path: files[path] for path in filter(is_used, files)}

    def tried(self) -> Tried:
        checks = self.start_checks()  # beside the plan
        ours = {file.read_bytes() for file in MODULES.glob("*/*.tf")}
        self._trusted = {path for path, content in self._overlay.items() if content in ours}
        self.original, self._review = self._index_with({}), None
        self._review = self._judge(self._rules, self._make_plan)
        for file in self._kept.scratch.top.glob("*.tfplan"):
            file.unlink()
        self._planned.file = b""
        return Tried(self._review, checks.result(), self._needed_lock())

    def _make_plan(self) -> Planned:
        return self._engine.plan(to_apply=False)

    def _needed_lock(self) -> bytes | None:
        """The workspace's lock may also pin what an earlier proposal used."""
        path = self._kept.lock_path
        made = parse(path, Folder(self._kept.scratch.root).read(path) or b"")
        before = {_pin(block) for block in parse(path, self._start_commit.read(path) or b"").blocks}
        wanted = tuple(f"/{source}" for source in (*self._kept.index.providers(), *(name for name, _ in before)))
        spare = [block for block in made.blocks if not f"/{_pin(block)[0]}".endswith(wanted)]
        if all(_pin(block) in before for block in made.blocks if block not in spare):
            return None
        text = made.text
        for block in reversed(spare):
            text = remove_block(text, block)
        return text.encode()


def _pin(block: Block) -> tuple[str, str]:
    return "".join(block.labels), block.string("version")
