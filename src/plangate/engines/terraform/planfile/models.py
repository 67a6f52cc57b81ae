"""The parts of `show -json` that are read, as the programs write them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from plangate.engines.terraform.planfile import document

_Mirror = dict[str, Any] | bool | None


class _Delta(Struct, gc=False):
    actions: tuple[str, ...]
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None
    after_unknown: _Mirror = None
    before_sensitive: _Mirror = None
    after_sensitive: _Mirror = None
    replace_paths: tuple[tuple[Any, ...], ...] | None = None
    importing: dict[str, Any] | None = None


class ResourceEntry(Struct, gc=False):
    address: str
    type: str
    change: _Delta
    name: str = ""
    mode: str = "managed"
    module_address: str | None = None
    index: int | str | None = None
    provider_name: str = ""
    previous_address: str | None = None
    deposed: str | None = None
    action_reason: str | None = None


class DriftEntry(ResourceEntry, gc=False, kw_only=True):
    """One entry of `resource_drift`. Terraform 1.0.0 gives it no address and no instance key."""

    address: str = ""


class _CheckAddress(Struct):
    to_display: str = ""
    kind: str = ""


class _Problem(Struct):
    message: str = ""


class _CheckInstance(Struct):
    address: _CheckAddress = field(default_factory=_CheckAddress)
    status: str = ""
    problems: list[_Problem] | None = None


class Check(_CheckInstance):
    instances: list[_CheckInstance] | None = None


class Output(Struct):
    actions: tuple[str, ...]
    before: Any = None
    after: Any = None
    after_unknown: Any = None
    before_sensitive: Any = None
    after_sensitive: Any = None


class OutputValue(Struct):
    value: Any = None
    sensitive: Any = False


class Invocation(Struct):
    address: str
    config_values: dict[str, Any] | None = None
    config_sensitive: Any = None


class Deferred(Struct):
    resource_change: dict[str, Any] = {}


class Stored(Struct, gc=False):
    address: str = ""
    mode: str = "managed"
    type: str = ""
    name: str = ""
    index: int | str | None = None
    provider_name: str = ""
    values: Raw = Raw(b"null")
    sensitive_values: Raw = Raw(b"null")
    depends_on: list[str] | None = None


class _StoredModule(Struct):
    address: str = ""
    resources: list[Stored] | None = None
    child_modules: "list[_StoredModule] | None" = None


class Values(Struct):
    outputs: dict[str, OutputValue] | None = None
    root_module: _StoredModule = field(default_factory=_StoredModule)

    def resources(self) -> Iterator[tuple[str, Stored]]:
        """Each with its module's address."""
        modules = [self.root_module]
        for module in modules:
            modules += module.child_modules or ()
            yield from ((module.address, resource) for resource in module.resources or ())

    def managed(self) -> list[str]:
        return [resource.address for _, resource in self.resources() if resource.mode == "managed"]


class PriorState(Struct):
    values: Values | None = None


class Sections:
    """Decodes a document's sections on demand. A wrong one is named; the library's message could quote a value."""

    def __init__(self, content: bytes) -> None:
        self.raw = document.sections(content)

    def get(self, name: str, kind: Any) -> Any:
        with reading(f"`{name}`"):
            return msgspec.convert(document.decode(self.raw[name]), kind | None) if name in self.raw else None

    def skim(self, name: str, kind: Any) -> Any:
        """Decode only what the type names."""
        with reading(f"`{name}`"):
            return msgspec.json.decode(self.raw[name], type=kind | None) if name in self.raw else None

    def entries(self, name: str, kind: type[ResourceEntry] = ResourceEntry) -> Iterator[ResourceEntry]:
        """One at a time, so that the mirrors of a large plan are never all in memory."""
        listed = self.skim(name, list[Raw]) or ()
        with reading(f"An entry of `{name}`"):
            for raw in listed:
                yield msgspec.convert(document.decode(raw), kind)


@contextmanager
def reading(part: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if re.search("utf-8|unicode", str(error), re.IGNORECASE):
            raise document.damaged(f"{part} is not UTF-8 text.") from None
        missing = re.match(r"Object missing required field (`\w+`)", str(error))
        fault = f"has no {missing[1]}" if missing else "holds a value of the wrong type"
        raise document.damaged(f"{part} {fault}.") from None
