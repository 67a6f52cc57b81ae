"""The engine of a folder of manifests, a Kustomize overlay or a Helm chart."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import msgspec
from msgspec.structs import replace

from plangate.core.diagnostic import Diagnostic
from plangate.core.errors import InputError, PlangateError, Refused
from plangate.core.plan import AttributePath, Plan, Resource, State
from plangate.core.stack import Stack, Watched
from plangate.engines.base import Approvable, Files, Planned, PlanOptions
from plangate.engines.kubernetes import target
from plangate.engines.kubernetes.cluster import Cluster
from plangate.engines.kubernetes.differences import plan_json
from plangate.engines.kubernetes.objects import Manifest
from plangate.engines.kubernetes.offline import Rendering
from plangate.engines.kubernetes.options import Options, options_for
from plangate.engines.kubernetes.planning import Proposed, plan_manifests
from plangate.engines.kubernetes.releases import plan_release
from plangate.engines.kubernetes.rendering import read_source, render
from plangate.hcl.index import Index
from plangate.hcl.module_manual import Part, manual
from plangate.hcl.syntax.edits import with_line_ends_of
from plangate.manifests.layout import kind_of, vet_kubernetes
from plangate.repo.dockerfiles import is_dockerfile
from plangate.repo.tree import Folder, Tree
from plangate.repo.yaml import SUFFIXES
from plangate.secrets.masking import Secrets, environment_secrets
from plangate.vetting.held import Held


class KubernetesEngine:
    """An `Engine` that plans by a dry run on the server. The methods are described there."""

    def __init__(self, stack: Stack, arguments: Sequence[str], earlier: Tree | None) -> None:
        """A chart that is gone since `earlier` is planned as the removal of its release."""
        self.stack, self.arguments = stack, list(arguments)
        self._real = self._tree = Folder(stack.root)
        now = kind_of(self._real, stack.path)
        self.form = now or (kind_of(earlier, stack.path) if earlier else "")  # helm, kustomize or manifests
        self.options = options_for(stack, arguments, chart=self.form == "helm")
        self.options.destroy |= self.form == "helm" and not now
        self.secrets = environment_secrets()
        self.secret_paths: set[AttributePath] = set()  # among a chart's values
        self.hashes = target.hashes(stack, self._real, self.options)  # of the user's files, before they are read

    @property
    def index(self) -> Index:
        return self.index_of(self._tree)

    def index_of(self, tree: Tree) -> Index:
        return Index(tree, self.stack.path)

    @cached_property
    def cluster(self) -> Cluster:
        if self.stack.sandbox:
            detail = "The sandbox has no Kubernetes, and a real cluster is never used in its place."
            remedy = "Without a cluster:\nplangate review . --offline"
            raise InputError("There is no sandbox for this stack", detail, remedy)
        return Cluster(self.options, self.secrets)

    @cached_property
    def unedited(self) -> Plan | PlangateError:
        """The plan of the user's own source, or why there is none."""
        try:
            with self._masking():
                return self._dry_run(self._real, self._real, self.options).plan
        except PlangateError as error:
            return error

    def learn_secrets(self) -> Secrets:
        return self.secrets

    def learn_secrets_in(self, path: str) -> None:
        """Refuse a chart that does not render, since only a rendering shows which of its values are secret."""
        if isinstance(self.unedited, PlangateError) and self.form == "helm" and not is_dockerfile(path):
            raise self.unedited

    def warm_up(self) -> None:
        self.cluster  # noqa: B018  # a missing one is reported before a model is paid for
        self.learn_secrets_in(self.stack.path)

    def vet(
        self, before: Tree | None, files: Files, *, with_state: bool = True, cleared: Collection[Held] = ()
    ) -> list[Held]:
        tree, options = Folder(self.stack.root, files), self.options
        with self._masking():
            held = vet_kubernetes(before, tree, self.stack.path, options.values, live=not self.stack.sandbox)
            if held or self.form != "helm" or options.destroy:
                return held
            return Rendering(self.stack, options, self.secrets).reworked_secrets(before, tree)

    def vet_own(self, before: Tree | None) -> list[Held]:
        return vet_kubernetes(before, self._real, self.stack.path, own=True)

    def formatted(self, name: str, text: str, like: bytes) -> bytes:
        return with_line_ends_of(like, text)

    def propose(self, files: Files) -> None:
        self._tree = Folder(self.stack.root, files)

    def validate(self) -> list[Diagnostic]:
        self.cluster  # noqa: B018  # without one, nothing is known of the source
        try:
            with self._masking():
                self._dry_run(self._tree, self._real, self.options)
        except PlangateError as error:
            return [
                Diagnostic(severity="error", summary=error.summary, detail=f"{error.detail}\n{error.remedy}".strip())
            ]
        return []

    def plan(self, options: PlanOptions) -> Planned:
        chosen = replace(self.options, destroy=self.options.destroy or options.destroy)
        earlier = base.tree if (base := options.base(self.index)) else None
        with self._masking():
            if self.stack.sandbox and not options.to_apply:
                plan, manifests = Rendering(self.stack, chosen, self.secrets).predict(earlier, self._tree)
                approvable = None
            else:
                proposed = self._dry_run(self._tree, earlier, chosen)
                plan, manifests = proposed.plan, proposed.manifests
                approvable = self._approvable(proposed, chosen) if options.to_apply else None
        places = {ref.address: (manifest.file, manifest.line) for ref, manifest in manifests.items()}
        return Planned(plan=plan, json=plan_json(plan), places=places, approvable=approvable)

    def state(self) -> State:
        if isinstance(self.unedited, PlangateError):
            raise self.unedited
        mask, scrub = self.secrets.mask, self.secrets.scrub
        live = [(change, change.before) for change in self.unedited.changes if change.before]
        resources = [
            Resource(scrub(change.address), change.type, mask(body, change.sensitive)) for change, body in live
        ]
        return State(resources, {}, self.secrets)

    def schema(self, kind: str, type: str) -> dict[str, Any] | None:
        return None

    def module_manual(self, address: str, part: Part) -> str:
        return manual(self.index, address, part)

    def type_names(self, kind: str) -> list[str]:
        return []

    def _dry_run(self, tree: Tree, earlier: Tree | None, options: Options) -> Proposed:
        cluster, source = self.cluster, read_source(self.stack, tree, options, self.secrets)
        if target.hashes(self.stack, self._real, options) != self.hashes:
            raise Refused("A file was edited meanwhile", "The stack's source changed on disk.", "Ask again.")
        if self.form == "helm":
            proposed = plan_release(cluster, source, options)
        else:
            proposed = plan_manifests(cluster, source, options, lambda: self._rendered(earlier))
        self.secret_paths |= proposed.secret_paths
        return proposed

    def _rendered(self, tree: Tree | None) -> list[Manifest]:
        if tree and kind_of(tree, self.stack.path) != "helm":
            with suppress(PlangateError):  # what does not render was never applied
                return render(read_source(self.stack, tree, self.options, self.secrets), self.secrets)
        return []

    def _approvable(self, proposed: Proposed, options: Options) -> Approvable:
        bundle = proposed.bundle
        bundle.arguments, bundle.release_changes = self.arguments, bool(bundle.release) and not proposed.plan.is_empty
        files = {path: content for path, content in self._tree.overlay.items() if content != self._real.read(path)}
        hashes = target.hashes(self.stack, self._real, options, files) | self.hashes
        return Approvable(
            applier="kubernetes",
            file=msgspec.json.encode(bundle),
            target=target.resolve(self.stack, options, self.cluster, bundle.refs),
            watched=Watched([], sorted(hashes), [], hashes),
            files=files,
            arguments=self.arguments,
            teardown=options.destroy,
            notes=[*proposed.notes, *self._left_out()],
        )

    def _left_out(self) -> list[str]:
        inner = [entry for entry in self.stack.folder.iterdir() if entry.is_dir() and not entry.name.startswith(".")]
        names = sorted(folder.name for folder in inner if any(file.suffix in SUFFIXES for file in folder.iterdir()))
        note = f"Subfolders are not part of this stack: {', '.join(names[:10])}. A kustomization can include them."
        return [note] if names and self.form == "manifests" else []

    @contextmanager
    def _masking(self) -> Iterator[None]:
        try:
            yield
        except PlangateError as error:
            error.summary, error.detail, error.remedy = map(
                self.secrets.scrub, (error.summary, error.detail, error.remedy)
            )
            raise
