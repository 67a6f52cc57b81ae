"""Ordinary Terraform modules that a model uses by filling in their variables."""

from plangate.agent.catalog.calls import offered, use
from plangate.agent.catalog.entry import Entry, entries

__all__ = ["Entry", "entries", "offered", "use"]
