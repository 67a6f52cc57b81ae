"""Planning runs code, so what a change adds or alters is vetted before Terraform sees it.

Two versions of the source are compared by meaning, not by line: a block is vetted when it differs, and also when
anything that flows into it does.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator

from msgspec.structs import replace

from plangate.core.settings import Allow
from plangate.hcl.changed_blocks import ChangedBlocks, shape
from plangate.hcl.data_types import EXECUTING, is_default_type
from plangate.hcl.graph import read_by
from plangate.hcl.index import Index
from plangate.hcl.modules import (
    TYPED,
    Module,
    absolute,
    implied_providers,
    is_local,
    provider_name,
    source_names,
    split,
)
from plangate.hcl.syntax.blocks import Attribute, Block
from plangate.hcl.values.possible_values import Term, TooManyValues, choices, repeated
from plangate.hcl.values.scopes import is_marked, visible
from plangate.repo.private_files import is_private_folder, readable
from plangate.repo.tree import join
from plangate.vetting import allowlist, files
from plangate.vetting.held import ASK, Held, Unrun, clearable, hold
from plangate.vetting.paths import vet_paths
from plangate.vetting.provider_blocks import Harmless

__all__ = ["Held", "readable", "vet"]

_SETTING = {"data": "data", "ephemeral": "ephemeral", "action": "actions"}
_NAMING = ("source", "version")
_RUNS = ("provisioner", "connection", "postrender")


def vet(
    before: Index, after: Index, allow: Allow, *, planned: bool = True, sources: Collection[str] = ()
) -> list[Held]:
    """What must not run without a person's word. `allow` has to come from the base, like `before`.

    Source that is only validated, not `planned`, configures no provider and runs no data source or provisioner.
    `sources` are modules that may be called like those of the base.
    """
    held = set(_vet(before, after, allow, planned, sources))
    folders = [(after.tree.names(module.folder)) for module in after.distinct() if not module.remote]
    if any(source_names(names, "tofu") != source_names(names, "terraform") for names in folders):
        other = "terraform" if after.program == "tofu" else "tofu"  # which loads other files
        held.update(_vet(before.over(before.tree, other), after.over(after.tree, other), allow, planned, sources))
    return sorted(held)


def _vet(before: Index, after: Index, allow: Allow, planned: bool, sources: Collection[str]) -> Iterator[Held]:
    change = ChangedBlocks(before, after, counts_ignored=False)
    yield from files.links(change)
    if unreadable := list(files.unreadable(change)):
        yield from unreadable
        return
    vetting = _Vetting(change, allow, sources)
    yield from files.overrides(change)
    yield from files.others(change, vetting.allows_provider)
    yield from vet_paths(change)
    yield from vetting.removals() if planned else ()
    for address, module in after.modules.items():
        yield from vetting.loaded(address, module)
        yield from vetting.module(address, module) if planned else ()


def _allow_it(setting: str) -> str:
    return f"Use something else, or have a person add it to `allow.{setting}` in plangate.toml."


def _allow_module(source: str) -> str:
    tags = " A module that is in use may go to any tag of its repository." if "ref=" in source else ""
    return _allow_it("modules") + tags


def _unrun(provider: str) -> Unrun:
    """Why a sealed plan would not run this provider. Only `local` still reaches something real there."""
    return "" if provider == "hashicorp/local" else "new"


def _configuration(module: Module) -> list[Block]:
    """The blocks that decide where state and credentials go."""
    settings = [inner for outer in module.of("terraform") for inner in outer.blocks]
    return module.of("provider") + [block for block in settings if block.kind != "required_providers"]


def _typed(module: Module) -> list[Block]:
    return [block for block in module.named.values() if block.kind in TYPED]


def _whole(block: Block) -> Block:
    return block


class _Vetting:
    def __init__(self, change: ChangedBlocks, allow: Allow, sources: Collection[str]) -> None:
        self.change, self.before, self.after, self.allow = change, change.before, change.after, allow
        self.providers = set(map(allowlist.provider_id, self.before.providers()))
        written = [module for module in self.before.distinct() if not module.remote]
        self.types = {self.type_of(module, block) for module in written for block in _typed(module)}
        self.sources = {call.string("source") for module in self.before.distinct() for call in module.of("module")}
        self.sources.update(sources)

    def allows_provider(self, source: str) -> bool:
        return allowlist.provider_id(source) in self.providers or allowlist.allows_provider(self.allow, source)

    def type_of(self, module: Module, block: Block) -> tuple[str, str, str]:
        return allowlist.provider_id(module.provider(provider_name(block))), block.kind, block.labels[0]

    def removals(self) -> Iterator[Held]:
        for address in self.before.modules.keys() & self.after.modules.keys():
            kept = {block.address for block in _configuration(self.after.modules[address])}
            for block in _configuration(self.before.modules[address]):
                if block.address not in kept and not _is_inert(address, block):
                    held = hold(block, f"Removing {block.address} changes where the plan lands.")
                    yield self.as_configuration(held, address, block)

    def loaded(self, address: str, module: Module) -> Iterator[Held]:
        """The providers and modules that `init` fetches."""
        if not module.remote:
            yield from self.requirements(address, module)
        else:
            yield from self.brought(address, module)
        for call in module.of("module"):
            yield from self.call(address, module, call)

    def module(self, address: str, module: Module) -> Iterator[Held]:
        if not module.remote:  # what an allowed module is made of is allowed; what it runs, and on what, is not
            yield from (held for block in _typed(module) for held in self.typed(address, module, block))
            yield from self.unmasked(address, module)
        for block in _configuration(module):
            if first := self.repeated_provider(module, block):
                reason = f"{absolute(address, block.address)} is already configured in {first.file}."
                yield hold(block, reason, "Leave this provider block out, and its entry in `required_providers` too.")
            elif not _is_inert(address, block) and (block.kind == "provider" or not module.remote):
                yield from self.configured(address, block)
        for block in (*_typed(module), *module.of("removed")):
            if self.executes(block):
                for held in self.unaltered(address, block, "runs a program or calls out"):
                    yield clearable(self.as_program(held, address, block), absolute(address, block.address))

    def configured(self, address: str, block: Block) -> Iterator[Held]:
        """Holds a provider or backend block in which more has changed than harmless arguments."""
        rest: Callable[[Block], Block] = _whole
        if not address and Harmless.is_known_for(self.after, block):
            rest = Harmless(self.after, block).taken_from
            earlier = [other for other in self.before.root.of("provider") if other.address == block.address]
            if not any(part.attributes or part.blocks for part in map(rest, (block, *earlier))):
                return
        for held in self.unaltered(address, block, "decides where state and credentials go", rest):
            yield self.as_configuration(held, address, block)

    def brought(self, address: str, module: Module) -> Iterator[Held]:
        """The providers that a new module or version brings. One that the settings allow may bring any."""
        calls = [call for at, call in self.after.sources.items() if f"{address}.".startswith(f"{at}.")]
        package = next(call for call in calls if not is_local(call.source))
        if package in self.before.sources.values() or is_listed_module(package.source, self.allow):
            return
        lock = join(self.before.folder, files.LOCK_FILE)
        locked = set(map(allowlist.provider_id, files.providers_in(lock, self.before.tree.read(lock))))
        for source in {allowlist.provider_id(source) for source, _ in module.needs()}:
            if source not in locked and not self.allows_provider(source) and (call := self.after.find(address)):
                reason = f"{address} brings the provider {source}, which the base does not use."
                shown = visible(self.after, split(address)[0], call)
                yield clearable(hold(shown, reason, _allow_it("providers"), _unrun(source)))

    def as_configuration(self, held: Held, address: str, block: Block) -> Held:
        """The hold on a provider or backend block, with what a sealed plan leaves unrun of it."""
        name, arguments = absolute(address, block.address), list(block.all_attributes())
        held = clearable(held, name)
        runs_anew = re.search(r"\bexec\b", block.text) and not self.before.find(name)
        reads_edit = self.change.changed_file(address, (argument.expression for argument in arguments))
        if block.kind != "provider" or runs_anew or reads_edit:
            return replace(held, unrun="program")
        return replace(held, unrun="inputs", address=name)

    def as_program(self, held: Held, address: str, block: Block) -> Held:
        """The hold on a block that runs a program. A resource's own runs only if the plan changes that resource."""
        name = absolute(address, block.address)
        if block.kind != "resource" or self.change.change(name):
            return replace(held, unrun="program")
        if self.change.changed_by_running(address, list(block.all_attributes())):
            return replace(held, unrun="program")
        return replace(held, unrun="inputs", address=name)

    def repeated_provider(self, module: Module, block: Block) -> Block | None:
        """The block in an unchanged file that already configures this provider."""
        if block.kind != "provider" or module.remote or self.change.same_file(block.file):
            return None
        alike = (provider for provider in module.of("provider") if provider.address == block.address)
        return next((provider for provider in alike if self.change.same_file(provider.file)), None)

    def unmasked(self, address: str, module: Module) -> Iterator[Held]:
        for variable in module.of("variable"):
            earlier = self.before.find(absolute(address, variable.address))
            if earlier and is_marked(earlier) and not is_marked(variable):
                yield hold(variable, f"{absolute(address, variable.address)} is no longer sensitive.")

    def requirements(self, address: str, module: Module) -> Iterator[Held]:
        earlier = self.before.modules.get(address)
        for block in module.of("terraform"):
            for name in block.attributes.keys() - {"required_version"}:
                if not self.change.same_file(block.file):
                    yield from self.setting(earlier, block.attributes[name])
        for entry in (
            attribute for block in module.settings("required_providers") for attribute in block.attributes.values()
        ):
            if entry.name in module.requirements and not _is_plain_requirement(entry):
                yield hold(
                    entry, f"The source of the provider `{entry.name}` is not written out.", "Use a plain string."
                )
        places: list[tuple[str, Block | Attribute]] = [(provider_name(block), block) for block in _typed(module)]
        places += [(block.labels[0], block) for block in module.of("provider") if block.labels]
        places += [pair for block in module.settings("required_providers") for pair in block.attributes.items()]
        places += [(name, block) for block in module.blocks for name in implied_providers(block)]
        for name, place in dict(places).items():
            source = allowlist.provider_id(module.provider(name))
            known = earlier is not None and name in earlier.requirements
            was = allowlist.provider_id(earlier.provider(name) if earlier and known else name)
            if not self.allows_provider(source):
                reason = f"The provider {source} is not allowed."
                yield clearable(hold(place, reason, _allow_it("providers"), _unrun(source)))
            elif source != was and (known or name in allowlist.PROVIDERS) and not self.was_named(name, source, known):
                yield hold(place, f"The name `{name}` meant the provider {was}, and now means {source}.")

    def was_named(self, name: str, source: str, here: bool) -> bool:
        """Whether a new module only follows the base in what it calls a provider."""
        return not here and any(
            allowlist.provider_id(module.provider(name)) == source for module in self.before.distinct()
        )

    def setting(self, earlier: Module | None, attribute: Attribute) -> Iterator[Held]:
        same = (block.attributes.get(attribute.name) for block in (earlier.of("terraform") if earlier else ()))
        if attribute.expression.shape() not in (item.expression.shape() for item in same if item):
            yield hold(attribute, f"`{attribute.name}` changes how Terraform reads the source.")

    def typed(self, address: str, module: Module, block: Block) -> Iterator[Held]:
        provider, kind, name = key = self.type_of(module, block)
        if kind == "resource" or key in self.types or allowlist.is_listed(self.allow, kind, name):
            return
        its_own = provider == f"hashicorp/{name.partition('_')[0]}" or provider == "hashicorp/google-beta"
        if not (its_own and (is_default_type(kind, name) or self.is_public_parameter(address, block))):
            reason = f"The {kind} type {name} is not allowed."
            yield clearable(hold(block, reason, _allow_it(_SETTING.get(kind, kind)), _unrun(provider)))

    def is_public_parameter(self, address: str, block: Block) -> bool:
        """Whether this reads one of AWS's public parameters, such as the id of an image."""
        if block.address.rpartition(".")[0] != "data.aws_ssm_parameter" or "name" not in block.attributes:
            return False
        try:
            names = choices(self.after, Term(block.attributes["name"].expression, address, repeated(address, block)))
        except TooManyValues:
            return False
        return all(name.startswith("/aws/service/") and ".." not in name for name in names)

    def executes(self, block: Block) -> bool:
        inner = {name for nested in block.blocks for name in (nested.kind, *nested.labels[: nested.kind == "dynamic"])}
        if not (inner | block.attributes.keys() & {"postrender"}).isdisjoint(_RUNS):
            return True
        if not block.labels or allowlist.is_listed(self.allow, block.kind, block.labels[0]):
            return False
        if block.kind == "resource":
            return block.labels[0].startswith("shell_")
        return block.kind == "action" or allowlist.matches(block.labels[0], EXECUTING)

    def unaltered(
        self, address: str, block: Block, does: str, part: Callable[[Block], Block] = _whole
    ) -> Iterator[Held]:
        """Holds the block unless the base has it, with the same inputs. Only this `part` of it is compared."""
        name, earlier = absolute(address, block.address), self.before.modules.get(address)
        alike = (*earlier.blocks, *_configuration(earlier), *_typed(earlier)) if earlier else ()
        shapes = [shape(part(other)) for other in alike if other.address == block.address]
        shown = visible(self.after, address, block)
        block = part(block)
        if shape(block) not in shapes or not self.change.same_folder(address):
            yield hold(shown, f"{name} {does}, and is {'changed' if shapes else 'new'}.")
            return
        tags = [attribute for tags in block.nested("default_tags") for attribute in tags.all_attributes()]
        inputs = [
            attribute
            for attribute in block.all_attributes()
            if attribute.name != "depends_on" and attribute not in tags
        ]
        starts = [*read_by(self.after, address, inputs), *([address] if address else ())]
        cause = self.change.upstream(starts)
        cause = cause or self.change.changed_file(address, (attribute.expression for attribute in inputs))
        if not cause and self.executes(block):
            cause = self.change.changed_by_running(address, inputs)
        if cause:
            yield hold(shown, f"{name} {does}, and its input {cause} has changed.")

    def is_same_call(self, address: str, call: Block) -> bool:
        """Whether a computed source has the base's text and inputs, and its module is at hand to be vetted."""
        name = absolute(address, call.address)
        earlier = self.before.find(name)
        if earlier is None or name not in self.after.modules or not self.change.same_folder(address):
            return False
        old, new = ([block.attributes[key] for key in _NAMING if key in block.attributes] for block in (earlier, call))
        same_text = [part.expression.shape() for part in old] == [part.expression.shape() for part in new]
        return same_text and not self.change.upstream(read_by(self.after, address, new))

    def call(self, address: str, module: Module, call: Block) -> Iterator[Held]:
        name, source = absolute(address, call.address), call.string("source")
        if not source or "{" in source or not isinstance(call.literal("version", ""), str):
            if not self.is_same_call(address, call):
                yield from self.unaltered(address, call, "has a source or version that is not written out")
        elif is_local(source) and not module.remote:
            folder = self.after.tree.follow(join(module.folder, source.replace("\\", "/")))[0]
            if folder is None or is_private_folder(folder) or re.search(r"(?<=.)//|[?\\]|::", source):
                yield from self.unaltered(address, call, "is not a plain folder of this repository")
            elif name not in self.after.modules:
                reason = f"{name} calls itself, or a folder that does not exist."
                yield hold(call, reason, "Write the module's files together with the call.")
        elif not (module.remote or source in self.sources or is_listed_module(source, self.allow)):
            held = hold(call, f"The source of {name} is not allowed.", _allow_module(source))
            yield replace(clearable(held), module_source=source)
        elif name not in self.after.modules:
            for held in self.unaltered(address, call, "may run programs"):
                yield Held(held.file, held.line, f"{held.reason} Its source is not installed.", ASK, True)


def vet_values(before: Index, after: Index, path: str) -> list[Held]:
    """What else a change would have held, if the stack loaded this var file."""
    names = (*after.var_files, posixpath.relpath(path, after.folder))
    trees = (before.tree, after.tree)
    then, now = (Index(tree, after.folder, after.program, after.installed, names) for tree in trees)
    anyway = vet(after.over(before.tree), after, Allow())
    return [found for found in vet(then, now, Allow()) if not found.until_installed and found not in anyway]


def is_listed_module(source: str, allow: Allow) -> bool:
    return ".." not in source and "%" not in source and allowlist.matches(source, allow.modules)


def _is_inert(module: str, block: Block) -> bool:
    """Whether this is the empty block of a provider without settings, or the constants that name a module."""
    if block.kind == "provider_meta":
        return bool(module) and all(attribute.expression.kind == "literal" for attribute in block.all_attributes())
    return (
        block.kind == "provider"
        and "".join(block.labels) in allowlist.WITHOUT_SETTINGS
        and not (block.attributes or block.blocks)
    )


def _is_plain_requirement(entry: Attribute) -> bool:
    value = entry.expression
    if value.kind != "object":
        return value.kind == "literal"
    names = [key.constant() for key, _ in value.pairs()]
    sources = [item.kind for key, item in value.pairs() if key.constant() == "source"]
    return all(isinstance(name, str) for name in names) and sources in ([], ["literal"])
