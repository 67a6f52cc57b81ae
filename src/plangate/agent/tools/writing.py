"""Tools that edit the private copy of the source. The draft vets, formats and validates each edit."""

import re
from typing import Any

from plangate.agent import catalog, schemas, summaries
from plangate.agent.catalog.references import with_references
from plangate.agent.names import refuse_unstable_names
from plangate.agent.session import AgentSession
from plangate.agent.tools.tool import Effect, ToolResult, on_root_modules, tool
from plangate.core.diagnostic import Diagnostic
from plangate.core.errors import InputError, Refused
from plangate.hcl.modules import SUFFIXES
from plangate.hcl.secrets.literals import restore
from plangate.hcl.var_files import unloaded_var_files
from plangate.repo.tree import Folder, join
from plangate.secrets.masking import MASK


def outcome(work: AgentSession, done: str, diagnostics: list[Diagnostic]) -> str:
    if work.draft.editor.only_dockerfiles:
        work.draft.start_checks()
        return f"{done} It is checked before the person is asked, and needs no plan.".strip()
    valid = all(diagnostic.severity != "error" for diagnostic in diagnostics)
    verdict = "The configuration is valid." if valid else "The configuration is not valid."
    return f"{done} {verdict}\n{schemas.explain(work.draft, diagnostics)}".strip()


def _write(work: AgentSession, filename: str, content: str) -> str:
    draft = work.draft
    if MASK in content and not (filename in draft.editor.names() and MASK in draft.editor.read(filename)):
        remedy = "Leave that line as it is by using edit_config, or take the value from a sensitive variable."
        raise Refused(
            "A masked value cannot be written", f"{MASK} stands for a secret that you were not shown.", remedy
        )
    if filename.endswith(SUFFIXES):
        proposed = {join(draft.stack.path, filename): restore(content, draft.secrets.values()).encode()}
        refuse_unstable_names(
            draft.index, draft.index.over(Folder(draft.stack.root, {**draft.editor.files, **proposed}))
        )
    diagnostics = draft.write({filename: content})
    unloaded = join(draft.stack.path, filename) in unloaded_var_files(draft.index)
    more = " This stack does not load it, so the plan will not show its values." if unloaded else ""
    return outcome(work, f"Wrote {filename}.{more}", diagnostics)


@tool(effect=Effect.WRITE)
def write_config(work: AgentSession, filename: str, content: str) -> str:
    """Create a file, or replace all of one. It is formatted and validated at once, and any new provider installed."""
    return _write(work, filename, content)


@tool(effect=Effect.WRITE)
def edit_config(work: AgentSession, filename: str, old: str, new: str) -> str:
    """Replace the text `old`, which must occur exactly once in the file, with `new`. An empty `old` appends."""
    text = work.draft.editor.read(filename)
    old = old.replace("\r\n", "\n")
    if not old:
        return _write(work, filename, work.draft.editor.appended(text, new))
    places = _places(work, text, old)
    if (count := len(places)) != 1:
        remedy = "Read the file, and copy enough of it to be unique. Formatting may have changed its spacing."
        summary = "The text to replace is not unique" if count else "The text to replace was not found"
        raise InputError(summary, f"It occurs {count} times in {filename}.", remedy)
    return _write(work, filename, text[: places[0]] + new + text[places[0] + len(old) :])


def _places(work: AgentSession, text: str, old: str) -> list[int]:
    """Where `old` stands clear of what is masked, so that a match never confirms a guess at a secret."""
    masked = [span for span in work.draft.secrets.spans(text) if not text.startswith("__secret_", span[0])]
    edges = [0, *(edge for span in masked for edge in span), len(text)]
    pattern, shown = re.compile(re.escape(old)), zip(edges[::2], edges[1::2], strict=True)
    return [match.start() for start, end in shown for match in pattern.finditer(text, start, end)]


@tool(effect=Effect.WRITE, fits=on_root_modules)
def remove_resource(work: AgentSession, address: str) -> str:
    """Remove one resource or module call from the source, so that the plan destroys it. No other tool can."""
    diagnostics = work.draft.remove(address)
    return outcome(work, f"Removed {address} from the source.", diagnostics)


@tool(effect=Effect.WRITE, fits=lambda layout: layout.removes_files or layout.is_root_module)
def remove_file(work: AgentSession, filename: str) -> str:
    """Remove a file. A manifest's objects are then deleted. A .tf file's resources must be gone from it first."""
    work.draft.editor.read(filename)
    return outcome(work, f"Removed {filename}.", work.draft.write({filename: None}))


@tool(effect=Effect.WRITE, fits=on_root_modules)
def move_file(work: AgentSession, filename: str, to: str) -> str:
    """Move or rename a file. Then update whatever names it."""
    return outcome(work, f"Moved {filename} to {to}.", work.draft.move(filename, to))


def entry_named(work: AgentSession, name: str) -> catalog.CatalogEntry:
    entries = {entry.name: entry for entry in catalog.offered(work.draft)}
    if name not in entries:
        raise InputError("No such module", name, f"The modules are: {', '.join(entries)}.")
    return entries[name]


@tool(effect=Effect.READ, fits=on_root_modules)
def show_modules(work: AgentSession, name: str = "") -> ToolResult:
    """List the ready-made modules, which are secure by default, or show the variables and outputs of one."""
    if name:
        entry = entry_named(work, name)
        shown = {"variables": entry.schema, "outputs": entry.outputs}
        return ToolResult(summaries.as_json(shown), {"name": name, **shown})
    entries = catalog.offered(work.draft)
    listed = [{"name": entry.name, "description": entry.description} for entry in entries]
    return ToolResult("\n".join(f"{entry.name}: {entry.description}" for entry in entries), {"modules": listed})


@tool(effect=Effect.WRITE, fits=on_root_modules)
def use_module(work: AgentSession, name: str, label: str, values: dict[str, Any] | None = None) -> str:
    """Add a call to a ready-made module as module.LABEL. `values` are its variables: constants, or references such
    as "${module.key.arn}".
    """
    entry, before = entry_named(work, name), set(work.draft.index.modules)
    diagnostics = catalog.use(work.draft, entry, label, with_references(values or {}))
    address = min(work.draft.index.modules.keys() - before, default="a call")
    return outcome(work, f"Added {address}. Its outputs: {', '.join(entry.outputs) or 'none'}.", diagnostics)
