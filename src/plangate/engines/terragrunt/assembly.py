"""Has Terragrunt put a unit together in a private copy, up to the moment at which it would plan."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from plangate.core.diagnostic import Diagnostic, Failed
from plangate.core.stack import Stack
from plangate.engines.terraform.workspace.input_hashes import LOADED
from plangate.engines.terraform.workspace.private_copy import PRIVATE, PrivateCopy
from plangate.engines.terragrunt import manifests, places, relocation, running, symbols
from plangate.engines.terragrunt.dependencies import Dependencies, backend_settings, changed_variables
from plangate.engines.terragrunt.reading import CONSTRAINT, HOOKS, UnitConfig
from plangate.engines.terragrunt.running import DONE, TerraformCall, Terragrunt, not_checked
from plangate.engines.terragrunt.units import local_source, with_dependencies
from plangate.hcl.roots import NOT_SEARCHED
from plangate.hcl.syntax.blocks import Attribute, Block, File
from plangate.hcl.versions import allows
from plangate.repo.private_files import is_state
from plangate.repo.tree import Folder, is_outside, join
from plangate.toolchain import process
from plangate.toolchain.process import Done

DOWNLOADED = ".source"  # in the unit's folder, this stands for a source that is not in the repository
REACH_OUTSIDE = ("run_cmd", "sops_decrypt_file", "templatestring")
CREDENTIALS = ("iam_role", "iam_web_identity_token")

# Terragrunt does not copy these, and the programs that read them look in the repository.
_TOOL_SETTINGS = (".terraform.lock.hcl", ".tflint.hcl", ".terraform-version", ".opentofu-version", "/.git")


class Assembly(Struct, kw_only=True):
    """A unit, put together. Its paths and values are those of the user's own repository. It holds secrets."""

    module: str  # where the source is, or stands, in the repository
    files: dict[str, bytes | None]  # what Terragrunt's working folder has that the repository has not, there
    states: list[str]  # state files that it copied along with the source
    working: Path
    variables: dict[str, str]
    arguments: list[str]
    backend_config: list[str]
    settings: dict[str, Any]
    mocked: list[str] = []  # the dependencies that have mock outputs, if any of those is used
    hooked: frozenset[str]  # the commands that have hooks


def real_init(program: str, call: TerraformCall, env: Mapping[str, str]) -> Done:
    """Run a real `init`, for a hook that runs Terraform itself and needs the folder as Terragrunt leaves it."""
    settings = [f"-backend-config={setting}" for setting in backend_settings(call)]
    return process.run([program, "init", "-input=false", "-no-color", "-reconfigure", *settings], cwd=call.cwd, env=env)


class Assembler:
    """Puts a unit together under `overlay`. Without `hooks` none runs; `sealed` reaches no backend or role."""

    def __init__(
        self,
        stack: Stack,
        overlay: Mapping[str, bytes | None],
        terragrunt: Terragrunt,
        dependencies: Dependencies,
        outer: Mapping[str, str],
        *,
        hooks: bool,
    ) -> None:
        self.stack, self.terragrunt, self.dependencies = stack, terragrunt, dependencies
        self._outer = outer
        self.tree = Folder(stack.root, overlay)
        self.readings = with_dependencies(self.tree, stack.path)
        self.configs = {path: file for reading in self.readings.values() for path, file in reading.configs.items()}
        self.env = running.environment(outer, [file.content for file in self.configs.values()])
        self.left_out = (*(() if hooks else HOOKS), *((*HOOKS, "remote_state", *CREDENTIALS) if stack.sandbox else ()))
        self.left_out += (CONSTRAINT,) if terragrunt.pinned else ()
        dependencies.folders = list(self.readings)

    def assemble(self, *, check_place: Callable[["Assembler", Assembly], None] | None = None) -> Assembly:
        """Put the unit together. With `check_place`, refuse one that depends on where the copy lies."""
        self._insist_on_version()
        if self.stack.sandbox:
            self._insist_on_sealable()
        with closing(PrivateCopy(self.stack.root)) as self.scratch:
            self._copy()
            config = self._rendered()
            if check_place and relocation.may_see_its_place(self.readings[self.stack.path]):
                relocation.insist_on_same_elsewhere(self.scratch, config, self._rendered)
            terraform = config.get("terraform") or {}
            hooks = [hook for kind in HOOKS for hook in (terraform.get(kind) or {}).values()]
            hooked = frozenset(command for hook in hooks for command in hook["commands"])
            init, plan = self._up_to_plan(bool(hooked & {"init", "plan"}))
            source = self._real(terraform.get("source") or "", symbols.ROOT)
            settings = config | {"source": source or None, "download_dir": self._real(config["download_dir"]) or None}
            assembly = self._gather(init, plan, settings, hooked)
            if check_place:
                check_place(self, assembly)
            return replace(assembly, mocked=self._mocked(config))

    def without_hooks(self) -> "Assembler":
        return Assembler(self.stack, self.tree.overlay, self.terragrunt, self.dependencies, self._outer, hooks=False)

    def files_again(self, first: Assembly, *, keep_cache: bool = False) -> dict[str, bytes | None]:
        """The working folder's files, after another run in the same copy."""
        if not keep_cache:
            shutil.rmtree(self.scratch.top / "cache", ignore_errors=True)
        for path in [*self.scratch.made(), *self.scratch.deleted()]:
            self.scratch.put(path, self.tree.read(path))
        init, plan = self._up_to_plan(bool(first.hooked & {"init", "plan"}))
        return self._gather(init, plan, first.settings, first.hooked).files

    def _insist_on_version(self) -> None:
        wanted, version = self.readings[self.stack.path].settings.get(CONSTRAINT, ""), self.terragrunt.version
        if self.terragrunt.pinned and wanted and not (isinstance(wanted, str) and allows(wanted, version)):
            needs = wanted if isinstance(wanted, str) else "of a version that is computed"
            detail = f"it needs Terragrunt {needs}, and plangate's own is {version}."
            raise not_checked(self.stack.path, detail, "Put that version on the path.")

    def _insist_on_sealable(self) -> None:
        for reading in self.readings.values():
            found = [
                (effect, f"{effect.name} reaches outside it")
                for effect in reading.effects
                if effect.name in REACH_OUTSIDE
            ]
            for place, why in (*found, *((doubt, doubt.name) for doubt in reading.doubts)):
                detail = f"it cannot be sealed in the sandbox. {place.file}:{place.line}: {why}."
                raise not_checked(self.stack.path, detail, "Plan it for real, without --sandbox.")

    def _copy(self) -> None:
        scratch, readings = self.scratch, self.readings.values()
        runs = {"run_cmd", *HOOKS} - set(self.left_out)
        if any(reading.doubts or any(effect.name in runs for effect in reading.effects) for reading in readings):
            scratch.take(".")  # a command may write anywhere, and a link would lead it to the user's files
        for folder in self.readings:
            if self.tree.is_folder(folder):
                scratch.take(folder)
        for path, content in self.tree.overlay.items():
            scratch.put(path, content)
        for file in self.configs.values():
            if cuts := [(part, "") for part in _parts(file) if _name(part) in self.left_out]:
                scratch.put(file.name, _edited(file, cuts))
        scratch.own(".")
        scratch.surround()

    def _run(self, *arguments: str, answer: Callable[[TerraformCall], Done | None] | None = None) -> Done:
        env = self.env | {"TG_DOWNLOAD_DIR": str(self.scratch.top / "cache"), "GIT_OPTIONAL_LOCKS": "0"}
        others = partial(self.dependencies.answer, copy=self.scratch.root)
        return running.run(self.terragrunt, arguments, self.scratch.root / self.stack.path, env, answer or others)

    def _rendered(self) -> dict[str, Any]:
        config = self._render()
        if isinstance(config, Done):
            raise self._failure(config)
        return config

    def _render(self) -> dict[str, Any] | Done:
        done = self._run("render", "--format", "json")
        found = re.search(rb'\{"[^\n]*"download_dir":[^\n]*\}\s*$', done.out)  # run_cmd prints there too
        return done if done.code or not found else dict(json.loads(found[0]))

    def _up_to_plan(self, initialise: bool) -> tuple[TerraformCall | None, TerraformCall]:
        calls: dict[str, TerraformCall] = {}

        def answer(call: TerraformCall) -> Done | None:
            if not places.below(call.cwd, self.scratch.root / self.stack.path) or call.command not in ("init", "plan"):
                return self.dependencies.answer(call, self.scratch.root)
            calls[call.command] = call
            if call.command == "plan":
                return None
            return real_init(self.dependencies.program.path, call, self.env | call.env) if initialise else DONE

        done = self._run("run", "--", "plan", answer=answer)
        if "plan" not in calls:
            raise self._failure(done) if done.code else not_checked(self.stack.path, "Terragrunt skips it.")
        return calls.get("init"), calls["plan"]

    def _mocked(self, config: dict[str, Any]) -> list[str]:
        """The mocked outputs that matter: those without which the unit comes out differently."""
        own, names = self.readings[self.stack.path], set[str]()
        for file in self._all_configs(own):
            blocks = [block for block in file.nested("dependency") if "mock_outputs" in block.attributes]
            names |= {"".join(block.labels) for block in blocks}
            cuts = [(part, "") for part in _parts(file) if _name(part) in self.left_out]
            cuts += [(block.attributes["mock_outputs"], 'mock_outputs = { "no mock" = 0 }') for block in blocks]
            if blocks:
                self.scratch.put(file.name, _edited(file, cuts))
        if not names:
            return []
        bare = self._render()
        used = ("inputs", "generate", "remote_state", "terraform", *CREDENTIALS)
        return sorted(names) if isinstance(bare, Done) or any(bare.get(at) != config.get(at) for at in used) else []

    def _all_configs(self, own: UnitConfig) -> list[File]:
        """Where a file's name is computed, it could be any of them."""
        paths = self.tree.walk(".", _is_private) if own.doubts else ()
        more = [own.load(path) for path in paths if path.endswith((".hcl", ".hcl.json"))]
        files = list({file.name: file for file in (*own.configs.values(), *more)}.values())
        for file in files:
            if (file.error or file.is_json) and b"mock_outputs" in file.content:
                raise not_checked(self.stack.path, f"whether it uses the mock outputs in {file.name} cannot be told.")
        return files

    def _gather(
        self, init: TerraformCall | None, plan: TerraformCall, settings: dict[str, Any], hooked: frozenset[str]
    ) -> Assembly:
        stack, rest = self.stack, places.below(plan.cwd, self.scratch.root / self.stack.path)
        local = local_source(stack.path, settings["source"])
        if local and rest[0] != places.source_hash(self.scratch.root / local[0]):
            raise not_checked(stack.path, "the folder in which Terragrunt would apply it cannot be told.")
        if not local and symbols.is_local(settings["source"]):
            raise not_checked(stack.path, "its source is a folder outside the repository.", "Move the module inside.")
        working = places.working_folder(stack.root, stack.path, settings, rest)
        top = plan.cwd.parents[len(rest) - 2] if len(rest) > 1 else plan.cwd
        module = local[1] if local else join(stack.path, DOWNLOADED, *rest[1:])
        origin, place = (plan.cwd, module) if local else (top, join(stack.path, DOWNLOADED))

        def real(text: str) -> str:
            return self._real(text.replace(str(plan.cwd), str(working)))

        def real_content(file: Path) -> bytes:
            if file.name in manifests.NAMES:
                return manifests.relocated(
                    file.read_bytes(), top, working.parents[len(rest) - 2] if rest[1:] else working
                )
            content = file.read_bytes().replace(os.fsencode(plan.cwd), os.fsencode(working))
            return content.replace(os.fsencode(f"{self.scratch.mirror}/"), b"/")

        found = {join(place, name): file for name, file in working_files(origin)}
        files: dict[str, bytes | None] = dict.fromkeys(
            join(module, name) for name in self.tree.names(module) if name.endswith(LOADED)
        )
        if local:  # what Terragrunt does not copy, or a hook deletes, the plan must not see
            own = (path for path in self.tree.walk(module, _is_installed) if not path.endswith(_TOOL_SETTINGS))
            gone = (path for path in own if not os.path.lexists(plan.cwd / os.path.relpath(path, module)))
            files |= dict.fromkeys(path for path in gone if not (self.tree.is_folder(path) or is_state(path)))
        files |= {path: real_content(file) for path, file in found.items() if not is_state(path)}
        variables = {name: real(value) for name, value in changed_variables(plan.env, self.env).items()}
        if (selected := plan.cwd / ".terraform" / "environment").is_file():
            variables.setdefault("TF_WORKSPACE", selected.read_text().strip())
        return Assembly(
            module=module,
            files={path: content for path, content in files.items() if content != self.tree.read(path)},
            states=[os.path.relpath(path, module) for path in found if is_state(path) and not is_outside(path)],
            working=working,
            variables=variables,
            arguments=[self._real(word.replace(f"{plan.cwd}/", "")) for word in plan.arguments[1:]],
            backend_config=[real(setting) for setting in backend_settings(init)],
            settings=settings,
            hooked=hooked,
        )

    def _real(self, text: str, root: str = "") -> str:
        return self.scratch.real(text.replace(str(self.scratch.root), root or str(self.stack.root)))

    def _failure(self, done: Done) -> Failed:
        said = Diagnostic(severity="error", summary=self._real(running.complaint(done)))
        broken = [
            Diagnostic(severity="error", summary=file.error, file=file.name, line=file.error_line)
            for file in self.configs.values()
            if file.error
        ]
        return Failed(
            "Terragrunt could not prepare the unit", [*broken, said], f"Check that it can plan {self.stack.path}."
        )


def _is_installed(path: str) -> bool:
    return _is_private(path) or path.rpartition("/")[2] in NOT_SEARCHED


def _is_private(path: str) -> bool:
    return path.rpartition("/")[2] in PRIVATE


def working_files(folder: Path) -> Iterator[tuple[str, Path]]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in PRIVATE]
        for file in (
            Path(parent, name) for name in names if name in manifests.NAMES or not name.startswith(".terragrunt-")
        ):
            if file.resolve().is_relative_to(folder) and file.is_file():
                yield file.relative_to(folder).as_posix(), file


def _parts(file: File) -> list[Block | Attribute]:
    return [
        *file.attributes.values(),
        *file.blocks,
        *(inner for block in file.nested("terraform") for inner in block.blocks),
    ]


def _name(part: Block | Attribute) -> str:
    return part.kind if isinstance(part, Block) else part.name


def _edited(file: File, cuts: list[Any]) -> bytes:
    """The file with the cuts made. Every line keeps its number."""
    content = file.content
    for part, text in sorted(cuts, key=lambda cut: -cut[0].start):
        lines = b"\n" * content.count(b"\n", part.start, part.end)
        content = content[: part.start] + text.encode() + lines + content[part.end :]
    return content
