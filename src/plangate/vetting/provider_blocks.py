"""The arguments of a provider block that cannot send credentials elsewhere or run anything."""

import re

from plangate.hcl.index import Index
from plangate.hcl.syntax.blocks import Attribute, Block
from plangate.hcl.values.possible_values import SETTABLE, Term, TooManyValues, choices
from plangate.vetting.allowlist import provider_id

# A region becomes part of a host's name, so only these forms are safe, and only for these providers.
_GOOGLE = {"region": r"[a-z]+-[a-z]+\d{1,2}", "project": r"[a-z][a-z0-9-]{4,28}[a-z0-9]"}
_FORMS = {
    "hashicorp/aws": {"region": r"[a-z]{2,4}(-[a-z]+){1,2}-\d{1,2}"},
    "hashicorp/google": _GOOGLE,
    "hashicorp/google-beta": _GOOGLE,
    "hashicorp/azurerm": {},
}


class Harmless:
    """What is harmless in one provider block of the root module."""

    def __init__(self, index: Index, block: Block) -> None:
        forms = {"alias": r"[A-Za-z_][\w-]*"} | _FORMS[_source(index, block)]
        given = (attribute for name, attribute in block.attributes.items() if name in forms)
        self._names = {attribute.name for attribute in given if _always_fits(index, attribute, forms[attribute.name])}

    @staticmethod
    def is_known_for(index: Index, block: Block) -> bool:
        return block.kind == "provider" and _source(index, block) in _FORMS

    def taken_from(self, block: Block) -> Block:
        """The rest of that block, or of an earlier version of it."""
        attributes = {name: value for name, value in block.attributes.items() if name not in self._names}
        return block.holding(attributes, [inner for inner in block.blocks if not _is_harmless(inner)])


def _source(index: Index, block: Block) -> str:
    return provider_id(index.root.provider("".join(block.labels)))


def _is_harmless(inner: Block) -> bool:
    return inner.kind == "default_tags" or (inner.kind == "features" and not (inner.attributes or inner.blocks))


def _always_fits(index: Index, attribute: Attribute, form: str) -> bool:
    try:
        texts = choices(index, Term(attribute.expression, ""))
    except TooManyValues:
        return False
    return bool(texts) and all(re.fullmatch(form, text.removesuffix(SETTABLE), re.ASCII) for text in texts)
