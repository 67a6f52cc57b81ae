"""What passes between plangate and the process that asks the account."""

from typing import Any

from msgspec import Struct

from plangate.engines.terraform.use.calls import Call


class Connection(Struct, kw_only=True):
    """How to reach AWS as one provider configuration does."""

    account: str  # the one that the plan is bound to
    region: str
    env: dict[str, str]
    sts_region: str = ""
    profile: str = ""  # from the provider's block, where it outranks the environment's keys
    keys: tuple[str, str, str] | None = None
    web_identity: dict[str, Any] = {}  # the provider's block of that name
    roles: list[dict[str, Any]] = []  # its `assume_role` blocks, in order
    path_style: bool = False
    insecure: bool = False


class Question(Struct, kw_only=True):
    number: int
    call: Call
    region: str
    values: dict[str, str]  # for each `$name` in the call
    removed: list[frozenset[str]]  # for each private sign, the ids that the plan removes


class Job(Struct):
    seconds: float
    work: list[tuple[Connection, list[Question]]]


class Sighting(Struct, omit_defaults=True):
    """A user, an amount or a time that a reply shows."""

    name: str | None = None
    ids: list[str | None] = []
    count: float = 1
    when: float | None = None  # seconds since 1970


class Reply(Struct, kw_only=True):
    """One page of an answer, or its end."""

    number: int
    sightings: list[list[Sighting]] = []  # for each of the call's signs
    is_end: bool = False
    error: str = ""  # why the answer is not whole. It never quotes AWS's own message
