"""A unit, made ready for Terraform. Nothing of Terragrunt's runs until it is prepared, so it can be vetted first."""

import hashlib
import hmac
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import filterfalse
from pathlib import Path

from msgspec.structs import replace

from plangate.core.files import create_file
from plangate.core.kind import Kind
from plangate.core.plan import Plan
from plangate.core.stack import HOME, Stack, Unnamed, Watched, home_folder
from plangate.engines.terraform.program import arguments as passed
from plangate.engines.terraform.program import lockfile, state_owner
from plangate.engines.terraform.program.commands import environment
from plangate.engines.terraform.relay import Relay
from plangate.engines.terraform.state.raw import RawState, local_file, read_raw
from plangate.engines.terraform.workspace.input_hashes import LOADED, hashed, watch
from plangate.engines.terraform.workspace.modules import users_data_folder
from plangate.engines.terraform.workspace.unnamed_inputs import watch_unnamed, widened
from plangate.engines.terraform.workspace.workspace import Workspace, edited_during_call, own_source
from plangate.engines.terragrunt import inputs as given
from plangate.engines.terragrunt import manifests, running
from plangate.engines.terragrunt.assembly import Assembler, Assembly
from plangate.engines.terragrunt.dependencies import Dependencies, local_state
from plangate.engines.terragrunt.hook_files import insist_on_same_files
from plangate.engines.terragrunt.hooks import loaded_by_commands
from plangate.engines.terragrunt.places import CACHE, below
from plangate.engines.terragrunt.reading import CONSTRAINT, NAMES
from plangate.engines.terragrunt.running import not_checked
from plangate.engines.terragrunt.secrecy import is_decrypted, written_secrets
from plangate.engines.terragrunt.units import STACK_FILE, read, read_unit, with_dependencies
from plangate.hcl.files.loaded_at_apply import Loaded
from plangate.hcl.files.paths import inputs
from plangate.hcl.index import Index
from plangate.repo.private_files import is_private_folder
from plangate.repo.tree import Folder, Layered, Tree, join
from plangate.secrets.masking import looks_secret
from plangate.toolchain import sandbox
from plangate.toolchain.program import TITLES

SESSION = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN")
# In the sandbox, Terragrunt still needs the user's way to the unit's source.
TO_SOURCES = ("SSH_", "GIT_", "SSL_", "TF_TOKEN_", "TF_CLI_CONFIG_FILE", "HTTPS_PROXY", "https_proxy")


class UnitWorkspace(Workspace):
    """A unit's workspace. `path` is the module's folder, and `overlay` is what Terragrunt adds to it."""

    kind = Kind.TERRAGRUNT
    is_predicted = False  # only then may it run against a review's private emulator

    def __init__(
        self,
        stack: Stack,
        *,
        relay: bool = True,
        data: Path | None = None,
        emulator: sandbox.Sandbox | None = None,
        refetch: bool = True,
        for_agent: bool = False,
    ) -> None:
        if not any((stack.folder / name).is_file() for name in NAMES):
            raise not_checked(stack.path, f"the units of a {STACK_FILE} exist only once Terragrunt has made them.")
        if emulator and not self.is_predicted:
            remedy = "Make the change by hand, then run:\nplangate review --offline"
            raise not_checked(stack.path, "a proposal for a Terragrunt unit cannot be predicted.", remedy)
        # A coding agent may go on editing, so Terragrunt is given the files as they were when they were vetted.
        self._pinned = _own_files(stack) if for_agent else {}
        self.tree = Folder(stack.root, self._pinned)  # the repository, with the proposal
        self.reading = read(self.tree, stack.path)
        self.assembly: Assembly | None = None
        self.base: Index | None = None  # the base's own assembly, once vetting has made it
        self.hooks = True
        self._before_commands: Unnamed | None = None  # the user's files, before the unit's commands last read them
        self._plans = refetch  # only the gate opens a unit without fetching again
        self.proposed: dict[str, bytes | None] = {}
        self.var_files: tuple[str, ...] = ()
        self.state_file: Path | None = None
        self._made = join(os.path.relpath(stack.home, stack.root), HOME, "made", stack.key)
        data = data or _sandbox_data(stack, stack.path)
        stack = self._with_program(stack)
        super().__init__(stack, relay=relay, data=data, emulator=emulator, refetch=refetch, for_agent=for_agent)
        self.secrets.add(written_secrets(self.reading))
        sealed = self._sandbox_state if self.sandbox else None
        self.dependencies = Dependencies(stack.root, self.program, self.secrets, sealed)

    @cached_property
    def terragrunt(self) -> running.Terragrunt:
        return running.find(self.stack.folder)

    @cached_property
    def _loaded_by_commands(self) -> Loaded:
        return loaded_by_commands(self.reading)

    def index_with(self, overlay: Mapping[str, bytes | None]) -> Index:
        return self.index_at(Folder(self.stack.root, overlay), self.path, self.var_files)

    def index_of(self, tree: Tree) -> Index:
        """An earlier version. Unless it was assembled, what Terragrunt adds is taken to be as it is now."""
        added = {path: content for path, content in self.overlay.items() if content is not None}
        return self.base or self.index_at(Layered(tree, added), self.path, self.var_files)

    def index_at(self, tree: Tree, module: str, var_files: Sequence[str]) -> Index:
        names = (*var_files, *self.stack.var_files)
        return Index(tree, module, self.program.name, self.data.installed_modules(), names)

    def propose(self, overlay: Mapping[str, bytes | None]) -> None:
        """Replace the edits to the unit, and what an earlier plan made: its lock file, and archives and the like."""
        self.proposed, self.assembly = dict(overlay), None
        self.tree = Folder(self.stack.root, self._pinned | self._edits())
        self.reading = read(self.tree, self.stack.path)

    def _edits(self) -> dict[str, bytes | None]:
        return {path: content for path, content in self.proposed.items() if not path.startswith(self._made)}

    def insist_unedited(self) -> None:
        if self.for_agent and _own_files(self.stack) != self._pinned:
            raise edited_during_call()

    def made(self) -> dict[str, bytes | None]:
        """The files that planning made, by their place in the repository."""
        prefix = f"{self._made}/"
        return {
            path.removeprefix(prefix): content for path, content in self.proposed.items() if path.startswith(prefix)
        }

    def assembler(self, overlay: Mapping[str, bytes | None]) -> Assembler:
        outer = dict(os.environ)
        if self.sandbox:
            sealed = {name: value for name, value in self.sandbox.environment(outer).items() if name != "HTTPS_PROXY"}
            outer = sealed | {name: value for name, value in outer.items() if name.startswith(TO_SOURCES)}
        env = environment(self.stack, outer)
        return Assembler(self.stack, overlay, self.terragrunt, self.dependencies, env, hooks=self.hooks)

    def described(self, assembly: Assembly, tree: Tree) -> tuple[dict[str, bytes | None], tuple[str, ...]]:
        """The files to lay over the tree, with one for the inputs, and the var files."""
        arguments = given.plan_arguments(self.stack, assembly)
        var_files = passed.values(arguments, "var-file")
        index = self.index_at(Layered(tree, assembly.files), assembly.module, var_files)
        values = {join(assembly.module, given.VALUES): given.values_file(index, assembly, arguments)}
        return assembly.files | values, (given.VALUES, *var_files)

    def assemble(self) -> None:
        """Put the unit together. This runs its own commands, so it comes after vetting."""
        if self.assembly is None:
            if self._plans and not (self.sandbox or self.stack.portable):
                self._before_commands = watch_unnamed(self.stack.root, self._loaded_by_commands.read, ())
            assembly = self.assembler(self.tree.overlay).assemble(
                check_place=insist_on_same_files if self._plans else None
            )
            self.insist_unedited()
            self._adopt(assembly)

    def fetch_modules(self) -> None:
        self.assemble()
        super().fetch_modules()

    def raw_state(self) -> RawState:
        if self.sandbox or self.state_file is None:
            return super().raw_state()
        content = self.state_file.read_bytes() if self.state_file.is_file() else b""
        if state_owner.is_encrypted(content):
            return super().raw_state()
        state = read_raw(content)
        state_owner.insist_on_state(self.program, state.providers)
        return state

    def to_write(self) -> dict[str, bytes | None]:
        """The files for an apply. Edits and the lock file go to the user; the rest waits in `.plangate/`."""
        assert self.assembly
        copy, lock = Folder(self.scratch.root), join(self.stack.path, lockfile.FILE)
        named = inputs(self.index).read & self.overlay.keys() if self.assembly.hooked else ()
        files = {join(self._made, path): copy.read(path) for path in {*self.scratch.made(), *named} - {self.lock_path}}
        grown = None if self.sandbox else copy.read(self.lock_path)
        if grown and grown != self.index.tree.read(self.lock_path):
            wanted = (self.assembly.settings.get("terraform") or {}).get("copy_terraform_lock_file") is not False
            files[lock if wanted else join(self._made, self.lock_path)] = grown
        real = Folder(self.stack.root)
        return files | {path: content for path, content in self._edits().items() if content != real.read(path)}

    def watched(self, others: Iterable[str]) -> Watched:
        inner = watch(replace(self.stack, folder=self.stack.root / self.path, var_files=self.var_files), self.index, ())
        unit = read_unit(self.tree, self.stack.path)
        own = filterfalse(is_private_folder, (*unit.files, *self._edits()))
        named = [os.path.relpath(path, self.stack.path) for path in others if path not in self.overlay]
        var_files = [join(folder, name) for name in named for folder in (self.stack.path, self.path)]
        paths = {*inner.paths, *given.in_unit(self.stack, self.path, set(inner.paths)), *own, *var_files}
        modules = sorted({*inner.modules, self.stack.path})
        root, unnamed = self.stack.root, self._before_commands or inner.unnamed
        if self._before_commands and inner.unnamed:
            unnamed = widened(root, unnamed, inner.unnamed.read, inner.unnamed.listed)
        return hashed(root, replace(inner, modules=modules, paths=sorted(paths), unnamed=unnamed))

    def loaded_at_apply(self, plan: Plan) -> Loaded:
        """The files that provisioners and hooks may load. One of the module's may come from the unit's folder."""
        own, hooks = super().loaded_at_apply(plan), self._loaded_by_commands
        files, folders = ({*paths, *given.in_unit(self.stack, self.path, paths)} for paths in (own.files, own.folders))
        return Loaded(files | hooks.files, folders | hooks.folders, own.read | hooks.read, own.listed | hooks.listed)

    def never(self, options: Sequence[str]) -> str:
        assert self.assembly
        if "-destroy" in options and self.assembly.settings.get("prevent_destroy"):
            return "The unit sets prevent_destroy, so Terragrunt would not destroy it."
        if names := ", ".join(self.assembly.mocked):
            return f"The plan rests on mock outputs, which stand in for the real ones of {names}."
        if self.terragrunt.pinned and CONSTRAINT in self.reading.settings and not self.sandbox:
            return (
                f"plangate's build of Terragrunt fails every {CONSTRAINT}. To apply, put an official one on the path."
            )
        return ""

    def _adopt(self, assembly: Assembly) -> None:
        stack = self.stack
        self._insist_on_handled(assembly)
        files, self.var_files = self.described(assembly, self.tree)
        self.overlay = self._edits() | files | self.made()
        self._move_to(assembly.module)
        arguments = given.plan_arguments(stack, assembly)
        self._learn_secrets(assembly)
        added = {name: value for name, value in assembly.variables.items() if not self.sandbox or name[:7] == "TF_VAR_"}
        env = environment(stack, (self.sandbox.environment(os.environ) if self.sandbox else dict(os.environ)) | added)
        self.commands.move(self.cwd, env, self._exits.enter_context(Relay(env, self.cwd)))
        self.commands.planning = [*passed.from_environment("plan", assembly.variables), *arguments]
        self.unit = f"Terragrunt {self.terragrunt.version}"
        if not stack.portable:  # the fingerprint holds on one machine only, and two workers share a commit instead
            self.unit += f", inputs {self._fingerprint(assembly, arguments)}"
        if self.sandbox:
            self._link_sandbox_state()
        else:
            self._find_state(assembly)
        self.assembly = assembly

    def _move_to(self, module: str) -> None:
        self.path, self.lock_path = module, join(module, lockfile.FILE)
        self.index = self.index_with(self.overlay)
        self.cwd = self.scratch.own(self.path)
        if not (self.cwd / ".terraform").is_symlink():
            (self.cwd / ".terraform").symlink_to(self.data.path)

    def _insist_on_handled(self, assembly: Assembly) -> None:
        path, workspace = self.stack.path, assembly.variables.get("TF_WORKSPACE", self.stack.workspace)
        if workspace != self.stack.workspace:
            detail = f"Terragrunt selects the workspace {workspace}."
            raise not_checked(path, detail, f'Declare the stack in plangate.toml, with workspace = "{workspace}".')
        wanted = Path(assembly.settings.get("terraform_binary") or self.program.name).name
        if wanted != self.program.name:
            detail = f"its terraform_binary is {wanted}, and the program here is {self.program.title}."
            raise not_checked(path, detail, "Name the same program in both places.")

    def _find_state(self, assembly: Assembly) -> None:
        """Find a local state where Terragrunt keeps it, which is mostly below `.terragrunt-cache`."""
        backend, settings = self.index.backend(), [*assembly.backend_config, *self.stack.backend_config]
        file = local_state(backend, settings, self.stack.workspace)
        self.state_file = Path(os.path.normpath(assembly.working / file)) if file else None
        if file and join(file) in assembly.states:
            detail = f"Terragrunt copies {file} into its cache on every run, over the state that an apply leaves there."
            raise not_checked(self.stack.path, detail, "Give the unit a remote_state block with an absolute path.")
        if self.state_file and backend is None:
            for entry in self.cwd.glob("*.tfstate*"):
                entry.unlink()
            if self.state_file.is_file():
                self.scratch.link(join(self.path, local_file(self.stack.workspace)), self.state_file)
        elif self.state_file:
            if self.stack.workspace != "default":
                raise not_checked(self.stack.path, "it has both a local backend and a workspace.")
            settings.append(f"path={self.state_file}")
            # Taking the lock would make the state's folders.
            self.commands.planning += [] if self.state_file.exists() else ["-lock=false"]
        if self.state_file and not self.state_file.exists():
            inner = Path(*below(assembly.working, self.stack.folder)[1:], "terraform.tfstate")
            found = (folder / inner for folder in (self.stack.folder / CACHE).glob("*/*") if (folder / inner).exists())
            self.sealed.notes = [f"This plan does not use {path}, a state of another source or path." for path in found]
        self.data.stack = replace(self.stack, folder=self.cwd, backend_config=tuple(settings))
        self.data.users = users_data_folder(assembly.working)

    def _learn_secrets(self, assembly: Assembly) -> None:
        settings = dict(setting.partition("=")[::2] for setting in assembly.backend_config)
        self.secrets.add_named(assembly.settings.get("inputs") or {})
        self.secrets.add(value for name, value in (assembly.variables | settings).items() if looks_secret(name))
        for name, value in (assembly.settings.get("inputs") or {}).items():
            variable = self.index.root.find(f"var.{name}")
            if (variable and variable.literal("sensitive") is True) or is_decrypted(self.reading, name):
                self.secrets.add_marked(value)

    def _fingerprint(self, assembly: Assembly, arguments: list[str]) -> str:
        """A hash of the unit's inputs. It is keyed, since the card shows it and they may hold a weak password."""
        create_file(key := self.data.path / "inputs.key", os.urandom(32))
        variables = sorted(variable for variable in assembly.variables.items() if variable[0] not in SESSION)
        # What a hook builds differs from one run to the next, and travels with the plan instead.
        generated = {} if assembly.hooked else assembly.files
        files = {
            path: content
            for path, content in generated.items()
            if not path.endswith(manifests.NAMES) and (content is not None or path.endswith(LOADED))
        }
        files = files | {file.name: file.content for file in (*self.index.files(), *self.index.values)}
        contents = sorted((path, content) for path, content in files.items() if path != self.lock_path)
        whole = (assembly.working, variables, arguments, assembly.backend_config, assembly.mocked, contents)
        return hmac.new(key.read_bytes(), repr(whole).encode(), hashlib.sha256).hexdigest()[:20]

    def _with_program(self, stack: Stack) -> Stack:
        """The stack with the unit's own choice of program, which counts as a setting does."""
        named = os.environ.get("TG_TF_PATH") or self.reading.settings.get("terraform_binary")
        name = Path(named).name if isinstance(named, str) else ""
        return replace(stack, program=name) if name in TITLES and not stack.program else stack

    def _sandbox_state(self, folder: str) -> Path:
        return (_sandbox_data(self.stack, folder) or Path()) / "sandbox.tfstate"


def _own_files(stack: Stack) -> dict[str, bytes | None]:
    """The Terragrunt files of the unit and its dependencies, and the source of its module."""
    tree = Folder(stack.root)
    configs = (path for reading in with_dependencies(tree, stack.path).values() for path in reading.configs)
    source = own_source(Index(tree, read_unit(tree, stack.path).module or stack.path, "tofu"))
    return {path: tree.read(path) for path in configs} | source


def _sandbox_data(stack: Stack, folder: str) -> Path | None:
    """The sandbox's data folder for a unit, found by its folder alone, which is all that a dependency tells."""
    if not stack.sandbox:
        return None
    plain = replace(stack, folder=stack.root / folder, name="", backend_config=())
    return home_folder(stack.home, "stacks", f"{plain.key}-{sandbox.up().id}")
