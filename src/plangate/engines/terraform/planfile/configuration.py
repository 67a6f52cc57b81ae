"""What a plan's `configuration` says: references, provisioners, module calls, regions and secret inputs."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from plangate.core.address import without_keys
from plangate.core.plan import Configured, ModuleCall
from plangate.secrets.masking import Secrets, looks_secret

LOCAL = "local"  # stands for whatever a local reads, which a plan does not say


class _Provisioner(Struct):
    type: str = "unknown"


class _Repeated(Struct, kw_only=True):
    expressions: dict[str, Any] | None = None
    count_expression: Any = None
    for_each_expression: Any = None
    depends_on: list[str] | None = None


class _Resource(_Repeated, kw_only=True):
    address: str
    provisioners: list[_Provisioner] | None = None
    provider_config_key: str = ""


class _Declared(Struct):
    sensitive: Any = False
    default: Any = None
    expression: Any = None


class _Module(Struct):
    resources: list[_Resource] | None = None
    module_calls: "dict[str, _Call] | None" = None
    outputs: dict[str, _Declared] | None = None
    variables: dict[str, _Declared] | None = None


class _Call(_Repeated, kw_only=True):
    source: str = ""
    version_constraint: str = ""
    module: _Module | None = None


class _Provider(Struct):
    expressions: dict[str, Any] | None = None


class Configuration(Struct):
    provider_config: dict[str, _Provider] | None = None
    root_module: _Module = field(default_factory=_Module)


class ConfiguredModule:
    """One module of the configuration, which can follow a reference into its caller and into the modules it calls."""

    def __init__(
        self, module: _Module, prefix: str = "", caller: "tuple[ConfiguredModule, _Call] | None" = None
    ) -> None:
        self._module = module
        self._prefix = prefix
        self._caller = caller
        self._blocks = {resource.address for resource in module.resources or ()}
        self._traced: dict[str, set[str]] = {}
        self._children = {
            name: ConfiguredModule(call.module or _Module(), f"{prefix}module.{name}.", (self, call))
            for name, call in (module.module_calls or {}).items()
        }

    def configured(self, inherited: frozenset[str] = frozenset()) -> dict[str, Configured]:
        found = {}
        for resource in self._module.resources or ():
            expressions = resource.expressions or {}
            traced = {name: self._reads(expression, resource) - {LOCAL} for name, expression in expressions.items()}
            found[self._prefix + resource.address] = Configured(
                references={name: tuple(sorted(blocks)) for name, blocks in traced.items() if blocks},
                arguments=frozenset(expressions),
                depends_on=tuple(sorted((inherited | self._waits_for(resource)) - {LOCAL})),
                provisioners=tuple(provisioner.type for provisioner in resource.provisioners or ()),
                provider=resource.provider_config_key.rpartition(":")[2],
            )
        for name, call in (self._module.module_calls or {}).items():
            found |= self._children[name].configured(inherited | self._waits_for(call))
        return found

    def inputs(self, inherited: frozenset[str] = frozenset()) -> dict[str, dict[str, set[str]]]:
        """What each block's arguments read, `LOCAL` too. What it repeats over or waits for is under `for_each`."""
        found = {}
        for resource in self._module.resources or ():
            read = {name: self._reads(value, resource) for name, value in (resource.expressions or {}).items()}
            found[self._prefix + resource.address] = read | {"for_each": self._waits_for(resource) | inherited}
        for name, call in (self._module.module_calls or {}).items():
            found |= self._children[name].inputs(inherited | self._waits_for(call))
        return found

    def calls(self) -> Iterator[ModuleCall]:
        for name, call in (self._module.module_calls or {}).items():
            yield ModuleCall(f"{self._prefix}module.{name}", call.source, call.version_constraint)
            yield from self._children[name].calls()

    def add_secrets(self, given: dict[str, Any], secrets: Secrets) -> None:
        """Learn the secrets among variables and their defaults, which a plan holds in clear."""
        declared = self._module.variables or {}
        for name in declared.keys() | given.keys():
            variable = declared.get(name, _Declared())
            for value in (given.get(name), variable.default):
                if variable.sensitive:
                    secrets.add_marked(value)
                secrets.add_named({name: value})
        for name, call in (self._module.module_calls or {}).items():
            arguments = {key: _constant(value) for key, value in (call.expressions or {}).items()}
            self._children[name].add_secrets(arguments, secrets)

    def _waits_for(self, block: _Repeated) -> set[str]:
        found = self._reads([block.count_expression, block.for_each_expression])
        for reference in map(without_keys, block.depends_on or ()):
            kind, _, name = reference.partition(".")
            child = self._children.get(name) if kind == "module" else None
            found.update(child._everything() if child else self._trace(reference))
        return found

    def _everything(self) -> Iterator[str]:
        yield from (self._prefix + block for block in self._blocks)
        for child in self._children.values():
            yield from child._everything()

    def _reads(self, expression: Any, block: _Repeated | None = None) -> set[str]:
        references = set(map(without_keys, _references(expression)))
        # `module.a.out` is listed together with `module.a`, which alone would mean every output.
        references -= {".".join(reference.split(".")[:2]) for reference in references if reference.count(".") > 1}
        found = {address for reference in references for address in self._trace(reference)}
        if block and any(reference.startswith("each.") for reference in references):
            found |= self._reads(block.for_each_expression)
        return found

    def _trace(self, reference: str) -> set[str]:
        if reference not in self._traced:
            self._traced[reference] = set()  # ends a cycle
            self._traced[reference] = self._follow(reference.split("."))
        return self._traced[reference]

    def _follow(self, steps: list[str]) -> set[str]:
        match steps:
            case ["local", *_]:
                return {LOCAL}
            case ["var", name, *_] if self._caller:
                scope, call = self._caller
                return scope._reads((call.expressions or {}).get(name), call)
            case ["module", name, *rest] if name in self._children:
                child = self._children[name]
                outputs = child._module.outputs or {}
                chosen = [outputs[rest[0]]] if rest and rest[0] in outputs else outputs.values()
                return {address for output in chosen for address in child._reads(output.expression)}
        block = ".".join(steps[: 3 if steps[0] in ("data", "ephemeral") else 2])
        return {self._prefix + block} if block in self._blocks else set()


def provider_regions(configuration: Configuration, variables: dict[str, Any]) -> dict[str, str]:
    """The region of each provider configuration that gives one as text or as a variable, by its key."""
    found = {}
    for key, provider in (configuration.provider_config or {}).items():
        region = (provider.expressions or {}).get("region")
        found[key] = _constant(region)
        references = list(_references(region))
        if len(references) == 1 and references[0].startswith("var."):
            found[key] = variables.get(references[0].removeprefix("var."))
    return {key: region for key, region in found.items() if isinstance(region, str)}


def add_provider_secrets(configuration: Configuration, secrets: Secrets) -> None:
    for provider in (configuration.provider_config or {}).values():
        for name, expression in (provider.expressions or {}).items():
            if looks_secret(name):
                secrets.add_marked(_constant(expression))


def _constant(expression: Any) -> Any:
    return expression.get("constant_value") if isinstance(expression, dict) else None


def _references(expression: Any) -> Iterator[str]:
    """The references of an expression, or of every expression in a nested block."""
    if isinstance(expression, list):
        for item in expression:
            yield from _references(item)
    elif isinstance(expression, dict):
        for key, item in expression.items():
            if key == "references" and isinstance(item, list):
                yield from (reference for reference in item if isinstance(reference, str))
            if key != "constant_value":
                yield from _references(item)
