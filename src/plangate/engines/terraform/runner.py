"""Runs Terraform's `validate`, `plan` and `show` in a workspace. Whatever leaves here as text is masked."""

import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Any

from msgspec.structs import replace

from plangate.core.diagnostic import Diagnostic, Failed, PlanFailed, ProviderFailed
from plangate.core.errors import PlangateError, ProgramError
from plangate.core.plan import Gap, Plan, State
from plangate.core.stack import HOME, Watched
from plangate.engines.base import Approvable, Planned
from plangate.engines.terraform.planfile.read import read_plan, read_state
from plangate.engines.terraform.program import arguments as passed
from plangate.engines.terraform.program import aws_profiles, variables
from plangate.engines.terraform.program.commands import diagnostics, errors
from plangate.engines.terraform.program.hints import advice
from plangate.engines.terraform.program.timeouts import lock_timeout
from plangate.engines.terraform.relay import Unservable
from plangate.engines.terraform.state.failed_lookups import Command, json_of, lookups_and_errors
from plangate.engines.terraform.state.raw import RawState
from plangate.engines.terraform.state.remote_marks import RemoteMarks
from plangate.engines.terraform.state.remote_outputs import lookups_of
from plangate.engines.terraform.state.unsaved import insist_state_saved
from plangate.engines.terraform.target import aws_identity, resolve
from plangate.engines.terraform.target.landing import Landing
from plangate.engines.terraform.workspace import edits_during_plan
from plangate.engines.terraform.workspace.fidelity import Facts, Fidelity, archives, facts_of, insist_no_runs_packed
from plangate.engines.terraform.workspace.input_hashes import with_loaded, without
from plangate.engines.terraform.workspace.known_secrets import known_secrets, learn_from_state
from plangate.engines.terraform.workspace.workspace import Workspace
from plangate.hcl.backends import own_backend
from plangate.hcl.files import runs_folder
from plangate.hcl.index import Index
from plangate.hcl.secrets.in_files import secrets_in_read_files
from plangate.hcl.unread import insist_on_read
from plangate.hcl.values.located import evaluate
from plangate.repo.tree import join
from plangate.secrets.masking import Secrets
from plangate.toolchain.process import Done

PLAN_FILE = "plan.tfplan"


class Runner:
    landing: Landing  # of the latest plan

    def __init__(self, workspace: Workspace, arguments: Sequence[str] | None = None) -> None:
        """Run in a workspace. `arguments`, even if empty, mean that this stands for the user's own plan."""
        self.workspace = workspace
        self._is_users_plan = arguments is not None
        self.commands = workspace.commands
        self.given = passed.allowed(arguments or ())  # on the command line
        var_files = (f"-var-file={name}" for name in workspace.stack.var_files)
        self.arguments = [*workspace.shell_arguments(), *var_files, *self.given]
        workspace.take_arguments(self.arguments)
        workspace.patience = lock_timeout(self.arguments)
        self._fidelity = Fidelity(workspace)
        self._apply_options: list[str] = []
        self.secrets = Secrets()
        self.remote_marks = RemoteMarks(workspace)
        self._warming: Thread | None = None
        self._secrets_from: Index | None = None
        self.answers = aws_identity.Answers()

    def resume(self, stored: Sequence[str]) -> None:
        """Take up a saved plan's variables. It refuses what would fail the apply, before any approval is used."""
        self._apply_options = passed.from_environment("apply", os.environ)
        self.workspace.patience = lock_timeout(self._apply_options)
        if stored:
            self.arguments = variables.restored(self.workspace.index, stored, os.environ)
            self.workspace.take_arguments(self.arguments)

    def warm_up(self) -> None:
        """Install and start the providers in the background, while a model thinks."""
        self.workspace.expects_proposal = True

        def prepare() -> None:
            with suppress(PlangateError), self.workspace.taking_turn():  # the first real command reports it
                self.workspace.prepare()

        self._warming = Thread(target=prepare, daemon=True)
        self._warming.start()

    def settle(self) -> None:
        if self._warming:
            self._warming.join()

    def learn_secrets(self) -> Secrets:
        if self._secrets_from is not self.workspace.index:
            self._secrets_from = self.workspace.index
            self.secrets.merge(known_secrets(self.workspace.index, self.arguments))
        self.secrets.merge(self.workspace.secrets)
        return self.secrets

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Hold the stack's data folder, and mask whatever goes wrong meanwhile."""
        self.settle()
        with self.workspace.taking_turn():
            try:
                yield
            except Failed as failure:
                if ended := aws_profiles.expired(failure.detail, self.commands.env, self._profiles(failure)):
                    raise ended from None
                remedy = (
                    advice(failure.diagnostics, self.workspace.stack, self.workspace.sealed.notes) or failure.remedy
                )
                raise type(failure)(failure.summary, self.masked(failure.diagnostics), remedy) from None

    def masked(self, found: list[Diagnostic]) -> list[Diagnostic]:
        scrub = self.learn_secrets().scrub

        def clean(text: str) -> str:
            return scrub(self.workspace.scratch.real(text))

        return [replace(said, summary=clean(said.summary), detail=clean(said.detail)) for said in found]

    def validate(self) -> list[Diagnostic]:
        with self.turn():
            self.workspace.prepare()
            # Test files can load other modules, and older programs that ignore them reject the flag.
            no_tests = ["-no-tests"] if self._has_tests() else []
            done = self.commands.fast(["validate", "-json", *no_tests], self._types())
            return self.masked(diagnostics(done))

    def state(self) -> State:
        with self.turn():
            raw = self.workspace.ready_state()
            if not raw.resources and not raw.outputs:
                return State([], {}, Secrets())
            content = self._output(self.commands.fast(["show", "-json"], self._types() | raw.types), "state")
            learn_from_state(self.workspace.index, raw, self.learn_secrets())
            self.remote_marks.learn_from_state(self.secrets, raw)
        return read_state(content, self.secrets)

    def schema(self, kind: str, type: str) -> dict[str, Any] | None:
        with self._providers():
            return self.commands.relay.schema(self.commands.lock, self.commands.providers, kind, type)

    def type_names(self, kind: str) -> list[str]:
        with self._providers():
            return list(self.commands.relay.type_names(self.commands.lock, self.commands.providers, kind))

    def plan(self, extra: Sequence[str] = (), *, final: bool = False, to_apply: bool = True) -> Planned:
        """Make a plan. A `final` one for production skips the relay; one not `to_apply` takes no state lock."""
        workspace, stack = self.workspace, self.workspace.stack
        with self.turn():
            insist_state_saved(stack)
            if not self._is_users_plan:
                passed.insist_on_whole_plan(self.arguments)
            workspace.expects_proposal = False  # whatever was proposed is there by now
            plan, content, approvable = self._plan_once(extra, final=final, to_apply=to_apply)
            watched = approvable.watched
            if written := edits_during_plan.perhaps_written(workspace, watched):
                first = facts_of(plan, content)
                plan, content, approvable = self._plan_once(extra, final=final, to_apply=to_apply)
                agree = first == facts_of(plan, content)
                watched = edits_during_plan.after_second_plan(workspace, approvable.watched, written, agree=agree)
            # The sandbox runs no provisioner or hook, and nobody edits a worker's checkout.
            if not (workspace.sandbox or workspace.stack.portable):
                watched = with_loaded(stack.root, stack.path, watched, workspace.loaded_at_apply(plan))
            return Planned(
                plan=plan, json=content, source=workspace.index, approvable=replace(approvable, watched=watched)
            )

    def apply_command(self, file: Path) -> tuple[list[str], dict[str, str]]:
        """The command that would apply this saved plan, and its environment. Only the gate runs it."""
        workspace = self.workspace
        if not workspace.sandbox:
            workspace.data.modules.lend()
        options = [word for word in self._apply_options if not passed.variables([word])]
        line = self.commands.line(["apply", "-json", "-input=false", *options, str(file)])
        return line, self.commands.env | workspace.users_folder.place().env

    def _plan_once(self, extra: Sequence[str], *, final: bool, to_apply: bool) -> tuple[Plan, bytes, Approvable]:
        """The plan, its JSON and what the gate needs, with the user's files as they were before the plan."""
        workspace, stack = self.workspace, self.workspace.stack
        stock = final and resolve.looks_like_production(stack)
        options = [*self.arguments, *extra, *([] if to_apply and not stack.portable else ["-lock=false"])]
        with ThreadPoolExecutor(1) as side:
            self.landing = landing = Landing(workspace, self.arguments, self.answers)
            state = workspace.ready_state()
            if not workspace.sandbox:
                runs_folder.insist_not_listed(workspace.index, str(stack.root), str(stack.home / HOME))
            landing.start(state, side, to_apply=to_apply)
            watched = self._watch()
            command = self._command(self._types() | state.types, stock=stock)
            plan, file, content = self._plan_and_read(command, options, state, side)
            where, asking = landing.finish(plan, content)
        if final and where.production and not stock:  # only the plan has shown that it is production
            workspace.stack = replace(stack, production=True)
            return self._plan_once(extra, final=True, to_apply=to_apply)
        if workspace.in_place:
            files = self._archives_made(plan)
            watched = without(watched, files)
        else:
            files = workspace.to_write()
            if to_apply or not workspace.sandbox:
                self._fidelity.insist(plan, facts_of(plan, content), partial(self._replan, options, state.types))
        never = workspace.never(options)
        self._complete(plan, options, [Gap("", never, blocks=to_apply)] if never else [])
        approvable = Approvable(
            applier="terraform",
            file=file,
            target=where,
            state=state.mark,
            watched=watched,
            files=files,
            probe=asking,
            notes=list(workspace.sealed.notes),
            arguments=[*workspace.shell_arguments(), *self.given] if self._is_users_plan else [],
            teardown="-destroy" in (*self.given, *extra),  # a variable left over in the shell asks for nothing
            is_final=stock or not where.production,
            stock_reasons=list(self.commands.stock_reasons),
            never=never,
            variables=variables.to_store(workspace.index, self.arguments, self.commands.env),
        )
        return plan, content, approvable

    def _watch(self) -> Watched:
        workspace = self.workspace
        var_files = [join(workspace.stack.path, name) for name in passed.values(self.arguments, "var-file")]
        watched = workspace.watched([*workspace.overlay, *var_files])
        edits_during_plan.insist_on_source_as_read(workspace, watched)
        return watched

    def _plan_and_read(
        self, command: Command, options: list[str], state: RawState, side: Executor
    ) -> tuple[Plan, bytes, bytes]:
        """The plan, its saved file and its JSON. The source's secrets are learnt meanwhile, on the `side`."""
        learning = side.submit(self.learn_secrets)
        try:
            file, content, warnings = self._plan(command, options, self.workspace.index)
        except Failed:
            learning.result()
            with suppress(PlangateError):
                self.state()  # an error may quote a secret that only the state marks as one
            raise
        plan = read_plan(content, has_remote_marks=True)
        self.remote_marks.learn_from_plan(plan, state)
        insist_on_read(self.workspace.index, plan.modules)
        learning.result()
        self.secrets.merge(plan.secrets)
        plan.warnings = warnings
        return plan, file, content

    def _archives_made(self, plan: Plan) -> dict[str, bytes | None]:
        """The archives that the plan wrote in the user's folder. They are kept, since a later plan may differ."""
        written = archives(self.workspace, plan)
        insist_no_runs_packed(self.workspace, written)
        return {path: self.workspace.index.tree.read(path) for path in written}

    def _complete(self, plan: Plan, options: list[str], gaps: list[Gap]) -> None:
        """Give the plan what its JSON does not hold, and mask its warnings once every secret is known."""
        self.secrets.add(secrets_in_read_files(self.workspace.index, outside=True))
        plan.secrets = self.secrets
        plan.warnings = self.masked(plan.warnings)
        plan.gaps += [*self.workspace.sealed.gaps, *gaps]
        plan.targeted = plan.targeted or bool(passed.values(options, "target"))

    def _command(self, types: set[str], *, stock: bool) -> Command:
        if stock:
            self.commands.note_stock("a plan for production is always made the stock way")
        return self.commands.stock if stock else partial(self.commands.fast, types=types)

    def _plan(self, command: Command, options: list[str], source: Index) -> tuple[bytes, bytes, list[Diagnostic]]:
        """The saved plan, its JSON and its warnings."""
        file = self.workspace.scratch.top / PLAN_FILE
        file.unlink(missing_ok=True)  # an earlier plan's must not pass for that of one which fails
        done = command(["plan", "-json", "-input=false", f"-out={file}", *options])
        if done.code:
            found = errors(diagnostics(done))
            if not self.workspace.sandbox:  # which reads no other state
                lookups, found = lookups_and_errors(command, file, source, options, found)
                self.remote_marks.learn(self.secrets, lookups)
            raise PlanFailed("The plan failed", found, "Correct that, then plan again.")
        warnings = [found for found in diagnostics(done) if found.severity == "warning"]
        return file.read_bytes(), self._output(command(["show", "-json", str(file)]), "plan"), warnings

    def _replan(self, options: list[str], types: set[str], source: Index, env: Mapping[str, str]) -> Facts:
        """A plan that is only for comparing."""
        command = partial(self.commands.fast, types=types | source.types(), extra=env)
        _, content, _ = self._plan(command, [*options, "-lock=false"], source)
        plan = read_plan(content, has_remote_marks=True)
        self.remote_marks.learn(plan.secrets, lookups_of(plan))
        self.secrets.merge(plan.secrets)
        return facts_of(plan, content)

    def _profiles(self, failure: Failed) -> list[str]:
        """The AWS profiles of the part that failed: a provider, a remote state or else the backend."""
        stack, index = self.workspace.stack, self.workspace.index
        if isinstance(failure, ProviderFailed) and (blocks := aws_identity.aws_blocks(index)):
            named = [evaluate(index, "", b.attributes["profile"]) if "profile" in b.attributes else "" for b in blocks]
        else:
            named = [own_backend(stack, index)[1].get("profile")]
        return [name if isinstance(name, str) else "" for name in named]

    @contextmanager
    def _providers(self) -> Iterator[None]:
        with self.turn():
            self.workspace.prepare()
            try:
                yield
            except Unservable as error:
                raise ProgramError(
                    "The provider's schema cannot be read", str(error), "Run `plangate doctor`."
                ) from None

    def _types(self) -> set[str]:
        return self.workspace.index.types()

    def _has_tests(self) -> bool:
        cwd = self.workspace.cwd
        return any(cwd.glob("*.t*test.*")) or any(cwd.glob("tests/*.t*test.*"))

    def _output(self, done: Done, what: str) -> bytes:
        if done.code:
            raise Failed(f"The {what} could not be read", errors(diagnostics(done)), "Correct that, then try again.")
        return json_of(done)
