"""Which calls tell whether a resource is in use, from knowledge/vocabulary/aws-use.toml."""

from functools import cache
from typing import Any

import msgspec
from msgspec import Struct

from plangate.knowledge.loader import vocabulary

# For each type, the attributes that hold a user's id, with spaces between them. `a+'b'` is two words as one id.
IdsByType = dict[str, str]


class Sign(Struct, kw_only=True, forbid_unknown_fields=True):
    """One kind of use that a reply can show."""

    says: str  # follows the address, with {count}, {s}, {names}, {when} or {day}
    find: str  # JMESPath, from a reply to a list of `Sighting`
    private: bool = False  # its ids are only compared with `links`, and never leave the process that asks
    users: IdsByType = {}  # resources that are such a user
    links: IdsByType = {}  # resources that tie such a user to it
    heirs: IdsByType = {}  # resources that serve such a user in its place after the apply
    parts: str = ""  # a type, each of whose resources is one of those counted
    # Where AWS does not name the user: for a pattern of ids, patterns of the types that it may be. `!` excepts one.
    perhaps: dict[str, str] = {}
    fails: bool = False  # AWS refuses the deletion while this holds
    fails_unless: str = ""  # the same, unless this argument is set


class Request(Struct, kw_only=True, forbid_unknown_fields=True):
    """A call. In its texts `$name` is the resource's attribute, and `$now` and `$day_ago` are times."""

    call: str  # service:Operation, as botocore names them
    parameters: dict[str, Any]
    first_page: bool = False  # the later pages add nothing

    @property
    def service(self) -> str:
        return self.call.partition(":")[0]


class Listing(Request, kw_only=True):
    find: str  # JMESPath, from a reply to the values of `$each`


class Call(Request, kw_only=True):
    signs: list[Sign]
    for_each: Listing | None = None
    none_if: list[str] = []  # error codes that mean that there is nothing


class Calls(Struct, kw_only=True, forbid_unknown_fields=True):
    calls: list[Call]
    known_as: list[str] = msgspec.field(default_factory=lambda: ["id", "arn"])  # what other resources call it by
    prefix: str = ""  # without this, its id is the name of the resource that it is for


def usual_name(resource_type: str) -> str:
    """`aws_alb` and its kin are other names for `aws_lb`."""
    return resource_type.replace("aws_alb", "aws_lb", 1)


@cache
def calls_by_type() -> dict[str, Calls]:
    types = dict(vocabulary("aws-use", dict[str, dict[str, Any]]))
    shared = types.pop("signs")

    def with_shared(call: dict[str, Any]) -> dict[str, Any]:
        return call | {"signs": [shared[sign] if isinstance(sign, str) else sign for sign in call["signs"]]}

    whole = {name: entry | {"calls": list(map(with_shared, entry["calls"]))} for name, entry in types.items()}
    return msgspec.convert(whole, dict[str, Calls])
