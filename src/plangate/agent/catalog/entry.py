"""Finds the catalog's modules: plangate's own, and the team's."""

import re
from pathlib import Path

from msgspec import Struct

from plangate.agent.catalog.guide import FILE, Guide, read_guide
from plangate.agent.catalog.schema import Schema, module_schema
from plangate.core.errors import InputError
from plangate.core.settings import Settings
from plangate.core.stack import Stack
from plangate.hcl.index import Index
from plangate.hcl.modules import Module, source_names
from plangate.repo.tree import Folder

MODULES = Path(__file__).parent / "modules"


class CatalogEntry(Struct, frozen=True, kw_only=True):
    name: str
    description: str
    schema: Schema
    outputs: dict[str, str]  # each with its description
    folder: Path
    path: str  # a team's module within the repository; empty for a built-in one
    resource: str  # the type of its main resource
    guide: Guide

    @property
    def is_built_in(self) -> bool:
        return not self.path

    @property
    def variables(self) -> dict[str, Schema]:
        properties: dict[str, Schema] = self.schema["properties"]
        return properties


def entries(stack: Stack, settings: Settings) -> list[CatalogEntry]:
    """The catalog for a stack. A team's module takes the place of a built-in one of the same name."""
    team = [folder for path in settings.agent.catalog for folder in _team_folders(stack.root, path)]
    for folder in team:
        if other := next((path for path in team if path.name == folder.name and path != folder), None):
            raise InputError("Two catalog modules share a name", f"{folder} and {other}", "Rename one of them.")
    own = [_read(folder, folder.relative_to(stack.root.resolve()).as_posix()) for folder in team]
    return list({entry.name: entry for entry in (*built_in(), *own)}.values())


def built_in() -> list[CatalogEntry]:
    return [_read(folder, "") for folder in _inside(MODULES)]


def _read(folder: Path, path: str) -> CatalogEntry:
    module = Index(Folder(folder), ".").root
    if broken := next((file for file in module.files if file.error), None):
        detail = f"{folder / broken.name}:{broken.error_line}: {broken.error}."
        raise InputError("A catalog module cannot be read", detail, "Correct that file.")
    guide = read_guide(folder)
    schema = module_schema([block for block in module.of("variable") if block.labels])
    for cue_name, cue in guide.variables.items():
        if unknown := sorted({cue_name, *cue.implies} - schema["properties"].keys()):
            detail = f"{folder / FILE} names `{unknown[0]}`."
            raise InputError("A catalog module has no such variable", detail, "Use a name from its variables.")
    return CatalogEntry(
        name=folder.name,
        description=guide.description or _first_sentence(folder) or f"The team's {folder.name} module.",
        schema=schema,
        outputs={block.labels[0]: block.string("description") for block in module.of("output") if block.labels},
        folder=folder,
        path=path,
        resource=guide.resource or _main_type(module, folder.name),
        guide=guide,
    )


def _is_module(folder: Path) -> bool:
    return folder.is_dir() and bool(source_names((file.name for file in folder.iterdir()), "terraform"))


def _inside(folder: Path) -> list[Path]:
    return sorted(inner for inner in folder.glob("[!.]*") if _is_module(inner))


def _team_folders(root: Path, path: str) -> list[Path]:
    folder = (root / path).resolve()
    found = [folder] if _is_module(folder) else _inside(folder)
    if not found or not folder.is_relative_to(root.resolve()):
        detail = f"`agent.catalog` names {path}, which " + ("is outside the repository." if found else "holds none.")
        raise InputError("No catalog module was found", detail, "Name a module in the repository, or a folder of them.")
    return found


def _first_sentence(folder: Path) -> str:
    readme = folder / "README.md"
    text = readme.read_text(encoding="utf-8-sig", errors="replace") if readme.is_file() else ""
    found = re.search(r"^\w.{0,200}?(?:\.(?=\s)|$)", text, re.MULTILINE)
    return found[0] if found else ""


def _main_type(module: Module, name: str) -> str:
    """The resource whose type shares most words with the module's name; of equals, the first."""
    words = set(re.split(r"[-_]", name.lower()))
    types = [block.labels[0] for block in module.of("resource") if block.labels]
    return max(types, key=lambda kind: len(words & set(kind.split("_"))), default="")
