"""One root module and every module that it calls, as Terraform or OpenTofu would load them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from plangate.core.address import without_keys
from plangate.core.errors import InputError
from plangate.hcl.syntax.blocks import Attribute, Block, File
from plangate.hcl.syntax.parse import parse
from plangate.repo.tree import Folder, Tree, is_outside, join

MAX_CALLS = 10_000
SUFFIXES = (".tf", ".tf.json", ".tofu", ".tofu.json")
FORMATTED = (".tf", ".tofu", ".tfvars", "terragrunt.hcl")  # what `terraform fmt` lays out after a model's edit
TYPED = ("resource", "data", "ephemeral", "action", "list")
BUILT_IN = "terraform.io/builtin/terraform"

_ADDRESS = re.compile(r"((?:module\.[^.]+\.)*)(.*)", re.DOTALL)


def absolute(module: str, address: str) -> str:
    return f"{module}.{address}" if module else address


@lru_cache(maxsize=1024)
def split(address: str) -> tuple[str, str]:
    """An absolute address as its module's address and the address within that, with no instance keys."""
    module, inner = _ADDRESS.findall(without_keys(address))[0]
    return module[:-1], inner


def manifest_key(address: str) -> str:
    """A module call's key in Terraform's list of modules: `a.b` for `module.a.module.b`."""
    return ".".join(address.split(".")[1::2])


def is_local(source: str) -> bool:
    return source.startswith(("./", "../", ".\\", "..\\"))


def is_override(path: str) -> bool:
    return re.search(r"(?:^|[/_])override\.(?:tf|tofu)(?:\.json)?$", path) is not None


def source_names(names: Iterable[str], program: str) -> list[str]:
    """The names in a folder that the program loads."""
    found = {name for name in names if name.endswith(SUFFIXES[: 4 if program == "tofu" else 2]) and name[0] != "."}
    shadowed = {re.sub(r"\.tofu(\.json)?$", r".tf\1", name) for name in found if name.endswith(SUFFIXES[2:])}
    return sorted(found - shadowed)


class ModuleSource(NamedTuple):
    """What a module call names, with locals and variables filled in. A part that cannot be worked out is empty."""

    source: str
    version: str


class Module:
    """A folder's source. `files` are as written; in `blocks`, override files are merged in."""

    def __init__(self, folder: str, files: list[File], *, remote: bool = False) -> None:
        self.folder = folder
        self.files = files
        self.remote = remote
        self.blocks = [block for file in files if not is_override(file.name) for block in file.blocks]
        for block in (block for file in files if is_override(file.name) for block in file.blocks):
            same = (at for at, old in enumerate(self.blocks) if block.labels and old.address == block.address)
            if (at := next(same, None)) is None:
                self.blocks.append(block)
            else:
                self.blocks[at] = _overridden(self.blocks[at], block)

    def of(self, kind: str) -> list[Block]:
        return [block for block in self.blocks if block.kind == kind]

    @cached_property
    def named(self) -> dict[str, Block]:
        """Whatever has an address. Each local is a block of the kind `local`, with one attribute, `value`."""
        scoped = [data for check in self.of("check") for data in check.nested("data")]
        named = {block.address: block for block in (*scoped, *self.blocks) if block.labels}
        for block in self.of("locals"):
            named.update((f"local.{name}", _local(block, value)) for name, value in block.attributes.items())
        return named

    def find(self, address: str) -> Block | None:
        return self.named.get(address)

    def mentioning(self, *words: str) -> Iterator[str]:
        """The addresses of at least all the blocks whose text holds every word."""
        return iter(self.named)

    def settings(self, kind: str) -> list[Block]:
        """The blocks of one kind inside `terraform` blocks."""
        return [block for terraform in self.of("terraform") for block in terraform.nested(kind)]

    @cached_property
    def requirements(self) -> dict[str, tuple[str, str]]:
        """Each declared provider's source and version constraint, by its local name."""
        entries = (entry for block in self.settings("required_providers") for entry in block.attributes.values())
        return {entry.name: requirement(entry) for entry in entries}

    def provider(self, name: str) -> str:
        """The source of the provider with this local name."""
        return self.requirements[name][0] if name in self.requirements else provider_source(name)

    def needs(self) -> list[tuple[str, str]]:
        """Each provider that it declares or implies, with a version constraint or none."""
        names = [provider_name(block) for block in self.named.values() if block.kind in TYPED]
        names += [name for block in self.blocks for name in implied_providers(block)]
        needs = [*self.requirements.values(), *((self.provider(name), "") for name in names)]
        return needs + [(self.provider(b.labels[0]), b.string("version")) for b in self.of("provider") if b.labels]


def _local(block: Block, value: Attribute) -> Block:
    span = (value.start, value.value_start, value.end)
    return Block("local", (value.name,), block.source, value.line, span, lambda: ({"value": value}, []))


def _overridden(block: Block, override: Block) -> Block:
    def kind(nested: Block) -> str:
        return nested.labels[0] if nested.kind == "dynamic" and nested.labels else nested.kind

    replaced = {kind(nested) for nested in override.blocks}
    blocks = [nested for nested in block.blocks if kind(nested) not in replaced]
    earlier = block.nested("lifecycle")
    blocks += [_overridden(earlier[0], new) if earlier and new.kind == "lifecycle" else new for new in override.blocks]
    return block.holding(block.attributes | override.attributes, blocks)


def provider_source(source: str) -> str:
    source = source.lower()
    return BUILT_IN if source == "terraform" else source if "/" in source else f"hashicorp/{source}"


def requirement(entry: Attribute) -> tuple[str, str]:
    """The source and the version constraint in one entry of `required_providers`."""
    value = entry.expression
    pairs = value.pairs() if value.kind == "object" else ()
    fields = {str(key.constant()): item.constant() for key, item in pairs}
    version = fields.get("version", value.constant())
    return provider_source(str(fields.get("source", entry.name))), version if isinstance(version, str) else ""


def provider_name(block: Block) -> str:
    """The local name of the provider that serves a resource, data, ephemeral or action block."""
    if chosen := block.attributes.get("provider"):
        base = chosen.expression.traversal()[0]
        return str(base.value).partition(".")[0] if base.kind in ("name", "literal") else "(computed)"
    return block.labels[0].partition("_")[0] if block.labels else ""


def named_type(attribute: Attribute) -> str:
    """The resource type in the address that a `from` or `to` holds; empty if it names a module."""
    base, keys = attribute.expression.traversal()
    written = base.value if base.kind in ("name", "literal") else ""
    words = split(str(written) + "".join(f".{key.value}" for key in keys if key.is_attribute))[1].split(".")
    return "" if words[0] == "module" else words[-2] if len(words) > 1 else ""


def implied_providers(block: Block) -> list[str]:
    """The local names of the providers that an `import` needs, or that a module call hands on."""
    if block.kind == "module" and (handed := block.attributes.get("providers")):
        return [part.value for value in handed.expression.parts[1::2] for part in value.walk() if part.kind == "name"]
    if block.kind != "import" or (target := block.attributes.get("to")) is None:
        return []
    name = provider_name(block) or ("" if target.text.lstrip('"').startswith("module.") else named_type(target))
    return [name if "provider" in block.attributes else name.partition("_")[0]] if name else []


class ModuleTree:
    """The modules of one stack, read once when it is made. Callers use `Index`, which also follows computed sources."""

    def __init__(
        self,
        tree: Tree,
        folder: str,
        program: str = "terraform",
        installed: Mapping[str, Path] | None = None,
        var_files: Iterable[str] = (),
        *,
        variables: Mapping[str, str] | None = None,
        workspace: str | None = None,
    ) -> None:
        """Read a stack. `variables`, from `-var`, and the `workspace` matter only to a module's computed source."""
        self.variables = variables or {}
        self.workspace = workspace
        self.tree = tree
        self.folder = join(folder)
        self.program = program
        self.installed = installed or {}
        self.var_files = tuple(var_files)  # relative to the folder
        self.memo: dict[str, Any] = {}  # what other modules derive from this index
        self._loaded: dict[str, Module] = {}
        self.root = self._load(tree, self.folder)
        self.modules = {"": self.root}
        self.missing: list[str] = []  # module calls whose source is not at hand
        self.sources: dict[str, ModuleSource] = {}  # of each module call, by its address
        automatic = [name for name in tree.names(self.folder) if name.endswith((".auto.tfvars", ".auto.tfvars.json"))]
        names = ("terraform.tfvars", "terraform.tfvars.json", *automatic, *self.var_files)
        self.values = _read(tree, [join(self.folder, name) for name in names])  # var files; a later one wins
        self._load_calls()

    def _load(self, tree: Tree, folder: str, *, remote: bool = False) -> Module:
        if folder not in self._loaded:
            paths = [join(folder, name) for name in source_names(tree.names(folder), self.program)]
            self._loaded[folder] = self._module(tree, folder, paths, remote=remote)
        return self._loaded[folder]

    def _module(self, tree: Tree, folder: str, paths: list[str], *, remote: bool) -> Module:
        return Module(folder, _read(tree, paths), remote=remote)

    def _load_calls(self) -> None:
        pending: list[tuple[str, tuple[Module, ...]]] = [("", (self.root,))]
        for parent, chain in pending:
            for call in chain[-1].of("module"):
                address = absolute(parent, call.address)
                self.sources[address] = ModuleSource(*(self._text(parent, call, name) for name in ModuleSource._fields))
                module = self._called(chain[-1], address)
                if module is None or module in chain:
                    self.missing.append(address)
                    continue
                self.modules[address] = module
                pending.append((address, (*chain, module)))
            if len(pending) > MAX_CALLS:
                detail = f"{self.folder} makes more than {MAX_CALLS:,} module calls."
                raise InputError("The stack is too large", detail, "Split it into several root modules.")

    def _text(self, parent: str, call: Block, name: str) -> str:
        return call.string(name)

    def _called(self, caller: Module, address: str) -> Module | None:
        source = self.sources[address].source
        if is_local(source) and not caller.remote:
            folder = join(caller.folder, source.replace("\\", "/"))
            return self._load(self.tree, folder) if not is_outside(folder) and self.tree.is_folder(folder) else None
        if (place := self.installed.get(manifest_key(address))) is None:
            return None
        return self._load(Folder(Path("/")), place.absolute().as_posix(), remote=True)

    def distinct(self) -> list[Module]:
        """Each module once, however often it is called."""
        return list(self._loaded.values())

    def files(self) -> list[File]:
        """The source files in the repository."""
        return [file for module in self.distinct() if not module.remote for file in module.files]

    def blocks(self) -> Iterator[tuple[str, Block]]:
        for address, module in self.modules.items():
            for block in module.blocks:
                yield absolute(address, block.address), block

    def find(self, address: str) -> Block | None:
        module, inner = split(address)
        return self.modules[module].find(inner) if module in self.modules else None

    def providers(self) -> dict[str, list[str]]:
        """The version constraints on each provider that the source needs, declared or implied."""
        found: dict[str, list[str]] = {}
        for module in self.distinct():
            for source, constraint in module.needs():
                constraints = found.setdefault(source, [])
                if constraint and constraint not in constraints:
                    constraints.append(constraint)
        found.pop(BUILT_IN, None)
        return found

    def types(self) -> set[str]:
        """Every provider-defined type that the source names."""
        found = set()
        for module in self.distinct():
            found |= {block.labels[0] for block in module.named.values() if block.kind in TYPED}
            for block in (*module.of("moved"), *module.of("removed"), *module.of("import")):
                found |= {named_type(value) for name, value in block.attributes.items() if name in ("from", "to")}
        return found - {""}

    def backend(self) -> Block | None:
        found = [inner for outer in self.root.of("terraform") for inner in outer.blocks]
        return next((block for block in reversed(found) if block.kind in ("backend", "cloud")), None)


def _read(tree: Tree, paths: list[str]) -> list[File]:
    return [parse(path, content) for path in paths if (content := tree.read(path)) is not None]
