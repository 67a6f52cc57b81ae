"""The plan role's side of the agent's draft. Its folder holds the base, and all that a branch brings is a proposal."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from plangate.agent.catalog.entry import MODULES
from plangate.core.errors import Refused
from plangate.core.plan import State
from plangate.core.review import with_values_within
from plangate.core.settings import Settings
from plangate.core.stack import Stack
from plangate.engines.base import PlanOptions
from plangate.engines.warm import open_warm_root
from plangate.hcl.index import Index
from plangate.hcl.syntax.blocks import Block, File
from plangate.hcl.syntax.edits import remove_block
from plangate.hcl.syntax.parse import parse
from plangate.jobs.agent import forbidden_paths
from plangate.jobs.agent.forbidden_paths import BACKENDS
from plangate.jobs.agent.messages import MAX_BYTES, Files, Looked, Tried
from plangate.pipeline.background_checks import BackgroundChecks
from plangate.pipeline.plan_and_review import Reviewed, Terms, plan_and_review
from plangate.repo.dockerfiles import is_dockerfile
from plangate.repo.private_files import is_private_folder, is_state
from plangate.repo.tree import Commit, Folder, is_outside, join
from plangate.vetting import proposals, write_checks

_ONLY_AN_ENGINEER = "Do the rest, and say what is needed. Only an engineer can push held source and clear it."


class ServedDraft:
    """Plans the proposals for one stack. It takes no state lock, and keeps no plan that could be applied."""

    def __init__(self, stack: Stack, settings: Settings, exits: ExitStack, *, offline: bool) -> None:
        """An `offline` one predicts each plan, for a repository in which only Atlantis reaches the cloud."""
        self.engine, self._kept = open_warm_root(stack, settings, exits, offline=offline)
        self.stack, self.settings, self.secrets = self.engine.stack, settings, self.engine.learn_secrets()
        self._offline = offline
        self._checks = BackgroundChecks(stack.root, settings)
        exits.callback(self.settle)

    def settle(self) -> None:
        """Wait until nothing reads the folder."""
        self._checks.close()
        self._checks = BackgroundChecks(self.stack.root, self.settings)

    def begin(self, rules: Commit, start: Commit, cleared: Callable[[], bool]) -> None:
        """Start a turn, with the folder where `start` left the base. `cleared` lets its held source run."""
        self._rules, self._start_commit, self._cleared = rules, start, cleared
        self._branch = {path: start.read(path) for path in start.changed_since("HEAD") if self._may_lie_over(path)}
        self._kept.renew(pin=False)
        self._edits: Files | None = None
        self._latest: Reviewed | None = None
        # With the base's source, which needs no vetting. From here on, whatever the state marks is masked.
        self._is_new = not self.engine.index.root.files
        self._state = State([], {}, self.secrets) if self._is_new else None if self._offline else self.engine.state()

    def look(self, paths: list[str]) -> Looked:
        texts = ((self._start_commit.read(path) or b"").decode(errors="replace") for path in paths)
        return Looked(
            self.engine.index.program, sorted({found for text in texts for found in self.secrets.found_in(text)})
        )

    def state(self) -> State:
        return self._state or self.engine.state()

    def take(self, edits: Files) -> None:
        """Lay the edits over the branch, if the whole may run."""
        if edits == self._edits:
            return
        if strange := [path for path in edits if not self._may_lie_over(path)]:
            raise Refused("That file is not written", repr(strange[0]), "Write the stack's source.")
        overlay, branch = self._used(self._branch | edits), self._used(self._branch)
        held = self.engine.vet(Folder(self.stack.root), overlay)
        if held and branch and self._cleared():
            held = self.engine.vet(Folder(self.stack.root, branch), overlay)
        write_checks.insist_on_vetted(held, _ONLY_AN_ENGINEER)
        forbidden_paths.insist_on_no_secret(self.secrets, self._start_commit, edits)
        self._edits, self._overlay, self._latest = edits, overlay, None
        self.engine.propose(overlay)
        self.engine.learn_secrets()

    def tried(self) -> Tried:
        base, self._latest = self._index_with({}), None
        checks = self._checks.start(self._overlay, [(self.engine.index, base)] if self._overlay else [])
        ours = {file.read_bytes() for file in MODULES.glob("*/*.tf")}
        trusted = {path for path, content in self._overlay.items() if content in ours}
        terms = Terms(settings=self.settings, rules=self._rules, by_model=True, trusted=trusted, asks_account=True)
        self._latest = plan_and_review(self.engine, PlanOptions(base=lambda _: base, to_apply=False), terms)
        for file in self._kept.scratch.top.glob("*.tfplan"):
            file.unlink()
        self._latest.planned.approvable = None
        review = with_values_within(self._latest.review, MAX_BYTES // 4)
        untouched = proposals.untouched(base, self.engine.index, self._overlay, self._latest.planned.plan)
        shown: list[str] = [self._latest.planned.plan.secrets.scrub(address) for address in untouched]
        # Offline, the workspace's lock names our own copies of the providers.
        return Tried(review, checks.result(), None if self._offline else self._needed_lock(), shown)

    def change(self, address: str) -> dict[str, Any] | None:
        if not self._latest:  # another worker made the plan
            self.tried()
        assert self._latest
        return self._latest.change(address)

    def _index_with(self, files: Files) -> Index:
        return self.engine.index_of(Folder(self.stack.root, files))

    def _may_lie_over(self, path: str) -> bool:
        """Whether a proposal may replace this file. State, programs and a backend's settings are the base's."""
        backend = {join(self.stack.path, name) for name in self.stack.backend_config}
        private = is_private_folder(path) or is_state(path) or "terraform.d" in path.lower().split("/")
        return (
            path == join(path)
            and "\0" not in path
            and not (path == "." or is_outside(path) or private or path in backend)
        )

    def _used(self, files: Files) -> Files:
        """The files that the stack uses. Nothing else has been vetted, so nothing else goes where Terraform runs."""
        index = self._index_with(files)
        loaded = {self._kept.lock_path, *(file.name for file in index.values)}

        def is_used(path: str) -> bool:
            return files[path] is None or path in loaded or is_dockerfile(path) or write_checks.uses(index, path)

        used = {path: files[path] for path in filter(is_used, files)}
        if self._is_new:  # it has no state, so a plan without its backend is the same, and needs nobody's clearance
            used |= {file.name: without_backend(file) for file in index.root.files if file.name in used}
        return used

    def _needed_lock(self) -> bytes | None:
        """The lock file for this proposal. The workspace's may also pin what an earlier one used."""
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


def without_backend(file: File) -> bytes:
    """The file's content with no backend. One in JSON stays, and is held."""
    blocks = [inner for outer in file.nested("terraform") for inner in outer.blocks if inner.kind in BACKENDS]
    if not blocks or file.name.endswith(".json"):
        return file.content
    text = file.text
    for block in reversed(blocks):
        text = remove_block(text, block)
    return text.encode()


def _pin(block: Block) -> tuple[str, str]:
    return "".join(block.labels), block.string("version")
