"""What the caller of a module needs to read of it."""

from pathlib import Path
from typing import Literal

from plangate.core.errors import InputError
from plangate.hcl.index import Index
from plangate.hcl.modules import Module
from plangate.hcl.syntax.blocks import Block

Part = Literal["inputs", "outputs", "readme"]
MAX_README = 400_000


def manual(index: Index, address: str, part: Part) -> str:
    """The inputs, the outputs or the README of a downloaded module, by the address of its call."""
    module = index.modules.get(address)
    if module is None or not module.remote:
        downloaded = ", ".join(at for at, called in index.modules.items() if called.remote) or "none"
        remedy = "Write its `module` block first, which downloads it. Read a folder of the repository with read_config."
        raise InputError("No such downloaded module", f"{address} is not one. They are: {downloaded}.", remedy)
    if part == "readme":
        return _readme(module)
    blocks = module.of("variable" if part == "inputs" else "output")
    return (
        "\n".join(map(_line, sorted(blocks, key=lambda block: "default" in block.attributes))) or f"It has no {part}."
    )


def _line(block: Block) -> str:
    facts = [f"{name} = {block.attributes[name].text}" for name in ("type", "default") if name in block.attributes]
    if block.kind == "variable" and "default" not in block.attributes:
        facts.append("required")
    line = "".join(block.labels) + (f" ({', '.join(facts)})" if facts else "")
    return " ".join(f"{line}: {block.string('description')}".split()).removesuffix(":")


def _readme(module: Module) -> str:
    for file in sorted(Path(module.folder).iterdir()):
        if file.name.lower() in ("readme", "readme.md") and file.is_file() and not file.is_symlink():
            with file.open("rb") as opened:
                return opened.read(MAX_README).decode(errors="replace")
    return "It has no README."
