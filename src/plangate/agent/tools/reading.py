"""Tools that look at source, schemas and state."""

from contextlib import suppress
from typing import Literal

from plangate.agent import schemas, summaries
from plangate.agent.session import AgentSession
from plangate.agent.tools.tool import Effect, ToolResult, on_root_modules, on_terraform, tool
from plangate.core.errors import InputError, PlangateError
from plangate.hcl.module_manual import Part
from plangate.hcl.var_files import unloaded_var_files
from plangate.repo.tree import join

PAGE_SIZE = 14_000


def _lines(work: AgentSession, filename: str) -> list[str]:
    # Scrubbed whole: a secret may span lines, and a search must not confirm a guess at one.
    return work.draft.secrets.scrub(work.draft.editor.read(filename)).split("\n")


@tool(effect=Effect.READ)
def list_files(work: AgentSession, containing: str = "") -> str:
    """List the stack's source and var files, READMEs and CI files, or those whose name holds `containing`."""
    editor, folder = work.draft.editor, work.draft.stack.path
    unloaded = unloaded_var_files(editor.index)
    names = [f"{name} (not loaded)" if join(folder, name) in unloaded else name for name in editor.names()]
    names += [f"{name} (read only)" for name in editor.documents() if name not in names]
    names = [name for name in names if containing in name]
    return "\n".join(summaries.rows(names, "Narrow the list with `containing`.", 150)) or "No files."


@tool(effect=Effect.READ)
def read_config(work: AgentSession, filename: str, first_line: int = 1) -> str:
    """Read a source file. A long one comes a page at a time."""
    return _page(_lines(work, filename), first_line)


@tool(effect=Effect.READ, fits=on_root_modules)
def read_module(work: AgentSession, address: str, part: Part = "inputs", first_line: int = 1) -> str:
    """Read the inputs, outputs or README of a module from a registry or git, by its call's address: module.NAME."""
    text = work.draft.engine.module_manual(address, part)
    return _page(work.draft.secrets.scrub(text).split("\n"), first_line)


def _page(lines: list[str], first_line: int) -> str:
    page, size = list[str](), 0
    for number, line in enumerate(lines[max(first_line, 1) - 1 :], max(first_line, 1)):
        if page and (size := size + len(line) + 1) > PAGE_SIZE:
            return "\n".join([*page, f"[The file has {len(lines):,} lines. Read on with first_line={number}.]"])
        page.append(line)
    return "\n".join(page)


@tool(effect=Effect.READ)
def search_config(work: AgentSession, text: str) -> str:
    """Find the lines of source that hold this text, in any case. It is not a regular expression."""
    found = []
    for name in dict.fromkeys([*work.draft.editor.names(), *work.draft.editor.documents()]):
        with suppress(PlangateError):
            lines = enumerate(_lines(work, name), 1)
            found += [f"{name}:{number}: {line.strip()}" for number, line in lines if text.lower() in line.lower()]
    return "\n".join(summaries.rows(found, "Search for something longer.")) or "No line holds that."


@tool(effect=Effect.READ, fits=on_terraform)
def show_schema(
    work: AgentSession, type: str, kind: Literal["resource", "data"] = "resource", block: str = ""
) -> ToolResult:
    """Show the arguments of a resource or data source type in the installed provider, or the nearest type names.

    `block` is a dotted path to a nested block.
    """
    schema = work.draft.engine.schema(kind, type)
    if schema is None:
        remedy = (
            schemas.nearest(type, work.draft.engine.type_names(kind)) or "A provider is installed once source uses it."
        )
        raise InputError("No such type", f"No installed provider has the {kind} type {type}.", remedy)
    body = schemas.body_of(schema)
    for name in filter(None, block.split(".")):
        nested = body.get("block_types", {})
        if name not in nested:
            raise InputError("No such block", name, f"The blocks there are: {', '.join(nested) or 'none'}.")
        body = schemas.body_of(nested[name])
    text = schemas.describe(f"{kind} {type} {block}".strip(), body)
    return ToolResult(text, {"kind": kind, "type": type, "block": block, "schema": text})


@tool(effect=Effect.READ)
def show_state(work: AgentSession, containing: str = "") -> ToolResult:
    """List the resources that exist and the outputs, or those whose address holds `containing`."""
    state = work.draft.engine.state()
    resources = [
        {"address": resource.address, "type": resource.type}
        for resource in state.resources
        if containing in resource.address
    ]
    outputs = {name: value for name, value in state.outputs.items() if containing in f"output.{name}"}
    data = {"count": len(resources), "resources": resources, "outputs": outputs}
    return ToolResult(summaries.state_summary(state, containing), data)


@tool(effect=Effect.READ)
def show_resource(work: AgentSession, address: str, attribute: str = "") -> ToolResult:
    """Show the values of a resource that exists, or one `attribute` of it in full."""
    state = work.draft.engine.state()
    for resource in state.resources:
        if resource.address == address:
            text = "\n".join([address, *summaries.values_text(resource.values, attribute)])
            values = {attribute: resource.values.get(attribute)} if attribute else resource.values
            return ToolResult(text, {"address": address, "values": values})
    remedy = (
        schemas.nearest(address, (resource.address for resource in state.resources)) or "List them with show_state."
    )
    raise InputError("No such resource in the state", address, remedy)
