"""Puts a catalog module into a stack, and calls it."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import Any

from msgspec.structs import replace

from plangate.agent.catalog.entry import CatalogEntry, entries
from plangate.agent.catalog.references import has_references
from plangate.agent.catalog.schema import faults
from plangate.core.diagnostic import Diagnostic
from plangate.core.errors import Refused
from plangate.hcl.index import Index
from plangate.hcl.modules import is_override, source_names
from plangate.hcl.syntax.blocks import Block
from plangate.hcl.syntax.edits import append_block
from plangate.hcl.syntax.render import Reference, render, render_entries
from plangate.pipeline.draft import Draft
from plangate.repo.tree import join

Reader = Callable[[str], str]


def offered(draft: Draft) -> list[CatalogEntry]:
    return entries(replace(draft.stack, root=draft.catalog_root), draft.settings)


def use(draft: Draft, entry: CatalogEntry, label: str, values: Mapping[str, Any]) -> list[Diagnostic]:
    """Add a call of the module. A label that is taken gets a number."""
    files = new_files(draft.index, entry, label, values, draft.editor.read)
    if not (entry.is_built_in and has_references(dict(values))):
        # A built-in module's own files need no vetting, and the call holds nothing but literals that fit the schema.
        return draft.write(files, trusted=entry.is_built_in)
    home = _home(draft.index, entry)
    call = files.pop(home)
    if files:  # they are left out of the proposal unless the call, which is vetted as any edit is, goes through
        draft.write(files, trusted=True)
    return draft.write({home: call})


def new_files(index: Index, entry: CatalogEntry, label: str, values: Mapping[str, Any], read: Reader) -> dict[str, str]:
    """The files to write, by their names in the stack's folder."""
    values = {name: value for name, value in values.items() if value is not None}
    if wrong := faults(entry.schema, values):
        raise Refused(f"The values do not fit the {entry.name} module", "\n".join(wrong), "Correct those values.")
    folder, files = _copy(index, entry) if entry.is_built_in else (_team_folder(index, entry), {})
    source = folder if folder.startswith("../") else f"./{folder}"
    lines = render_entries({name: values[name] for name in entry.variables if name in values}, "  ")
    body = f"  source = {render(source)}\n" + ("\n" if lines else "") + "".join(lines)
    home = _home(index, entry)
    before = read(home) if index.tree.exists(join(index.folder, home)) else ""
    call = f'module "{_free_label(index, label or entry.name)}" {{\n{body}}}'
    return files | dict(_starters(index, entry, values)) | {home: append_block(before, call)}


def called_entry(index: Index, call: Block, catalog: list[CatalogEntry]) -> CatalogEntry | None:
    """The entry that a module call uses, even if its copy has been edited since."""
    module = index.modules.get(call.address)
    if module is None:
        return None
    name = posixpath.basename(module.folder)
    types = {block.labels[0] for block in module.of("resource")}
    for entry in catalog:
        copied = entry.is_built_in and re.fullmatch(rf"{entry.name}(-\d+)?", name) and entry.resource in types
        if copied or (not entry.is_built_in and module.folder == join(index.folder, _team_folder(index, entry))):
            return entry
    return None


def numbered(name: str, joint: str) -> Iterator[str]:
    yield name
    yield from (f"{name}{joint}{number}" for number in count(2))


def _team_folder(index: Index, entry: CatalogEntry) -> str:
    return posixpath.relpath(entry.path, index.folder)


def _copy(index: Index, entry: CatalogEntry) -> tuple[str, dict[str, str]]:
    """The folder that holds this very module, or else a free one with the files to put there."""
    own = {file.name: file.read_text() for file in sorted(entry.folder.glob("*.tf"))}

    def holds_it(folder: str) -> bool:
        names = source_names(index.tree.names(folder), "tofu")
        found = {name: (index.tree.read(join(folder, name)) or b"").decode("utf-8-sig", "replace") for name in names}
        return {name: text.replace("\r\n", "\n") for name, text in found.items()} == own

    folders = numbered(f"modules/{entry.name}", "-")
    while index.tree.exists(place := join(index.folder, folder := next(folders))):
        if holds_it(place):
            return folder, {}
    return folder, {f"{folder}/{name}": text for name, text in own.items()}


def _starters(index: Index, entry: CatalogEntry, values: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    given = {name: str(values.get(name, schema.get("default", ""))) for name, schema in entry.variables.items()}
    for starter in entry.guide.starters:
        deciding = [*re.findall(r"\{(\w+)\}", starter.path), *starter.when]
        if name := next((name for name in deciding if isinstance(values.get(name), Reference)), None):
            raise Refused(f"`{name}` cannot be a reference", "It decides which file is written.", "Give a constant.")
        path = re.sub(r"\{(\w+)\}", lambda found: given.get(found[1], found[0]), starter.path)
        wanted = all(given.get(name, "").startswith(start) for name, start in starter.when.items())
        if wanted and not index.tree.exists(join(index.folder, path)):
            yield path, starter.text


def _home(index: Index, entry: CatalogEntry) -> str:
    """The file that has others of its kind, else most of the module calls, else main.tf."""
    blocks = [b for b in index.root.blocks if b.file.endswith((".tf", ".tofu")) and not is_override(b.file)]
    calls = [block for block in blocks if block.kind == "module"]
    alike = [call for call in calls if called_entry(index, call, [entry])]
    alike += [block for block in blocks if block.labels[:1] == (entry.resource,) and block.kind == "resource"]
    for file, held in Counter(block.file for block in alike or calls).most_common(1):
        if alike or 2 * held > len(calls):  # where each call has a file of its own, none of those fits
            return posixpath.basename(file)
    return "main.tofu" if index.tree.exists(join(index.folder, "main.tofu")) else "main.tf"


def _free_label(index: Index, wanted: str) -> str:
    labels = "".join(block.labels[-1] for block in index.root.blocks if block.kind in ("module", "resource"))
    joint = "-" if labels.count("-") > labels.count("_") else "_"
    label = joint.join(re.findall(r"[a-z0-9]+", wanted.lower())) or "this"
    label = label if label[0].isalpha() else f"n{label}"
    return next(candidate for candidate in numbered(label, joint) if not index.root.find(f"module.{candidate}"))
