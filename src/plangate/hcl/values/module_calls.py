"""Finds the user's own call, and its argument, behind a value inside a downloaded module."""

from plangate.core.plan import AttributePath
from plangate.hcl.index import Index
from plangate.hcl.modules import absolute, split
from plangate.hcl.syntax.blocks import Attribute, Block
from plangate.hcl.values.scopes import caller, given

_MOST_NAMED = 3


def call_of(
    index: Index, address: str, path: AttributePath, source: Index | None, base: Index | None
) -> tuple[str, int, str]:
    """The file, the line and the argument in words. Where no argument is to blame, it is the call's own line."""
    module, block = split(address)[0], index.find(address)
    assert block
    attributes = _deciding(block, path)
    while True:
        names = sorted(_variables_read(index, module, attributes))
        arguments = [argument for name in names if (argument := given(index, module, name))]
        parent, call = caller(index, module)
        assert call
        if not index.modules[parent].remote:
            break
        module, attributes = parent, arguments
    if source and base and module in source.modules and module in base.modules:
        edited = [name for name in names if _text(given(base, module, name)) != _text(given(source, module, name))]
        arguments = [now for name in edited if (now := given(source, module, name))] or (arguments if path else [])
        call = caller(source, module)[1] or call
    elif not path:
        arguments = []
    words = {word for step in path for word in str(step).split("_")}
    likeness = [len(words.intersection(argument.name.split("_"))) for argument in arguments]
    likeliest = [argument for argument, shared in zip(arguments, likeness, strict=True) if shared == max(likeness)]
    if not 0 < len(likeliest) <= _MOST_NAMED:
        return call.file, call.line, ""
    return likeliest[0].file, likeliest[0].line, f"{' or '.join(argument.name for argument in likeliest)} of {module}"


def _text(argument: Attribute | None) -> str:
    return argument.text if argument else ""


def _deciding(block: Block, path: AttributePath) -> list[Attribute]:
    """The attributes that give the value at the path or, with no path, say whether the resource exists."""
    repetition = [block.attributes[name] for name in ("count", "for_each") if name in block.attributes]
    if not path:
        return repetition
    own = [block.attributes[path[0]]] if path[0] in block.attributes else []
    own += [a for inner in block.blocks if path[0] in (inner.kind, *inner.labels) for a in inner.all_attributes()]
    uses_each = any(reference.startswith("each.") for a in own for reference in a.expression.references())
    return own + repetition if uses_each else own


def _variables_read(index: Index, module: str, attributes: list[Attribute]) -> set[str]:
    """The module's variables that these attributes read, also through its locals."""
    seen, pending = set[str](), list(attributes)
    for attribute in pending:
        for reference in {".".join(found.split(".")[:2]) for found in attribute.expression.references()} - seen:
            seen.add(reference)
            if reference.startswith("local.") and (local := index.find(absolute(module, reference))):
                pending += local.attributes.values()
    return {reference.removeprefix("var.") for reference in seen if reference.startswith("var.")}
