"""The form of what is known about a resource type, in plangate's data and in a team's `[review.types]`."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

from plangate.core.review import Severity

Name = Annotated[str, Meta(pattern=r"\S")]
Names = Name | tuple[Name, ...]  # dotted attributes, or words

# The rules that report hazards. A hazard in the data names one of them.
HazardRule = Literal[
    "administrator-rights",
    "audit-trail-lowered",
    "backups-lowered",
    "born-weak",
    "connectivity-removed",
    "deletes-data",
    "deletion-protection-removed",
    "destroyed-in-update",
    "encryption-lowered",
    "guardrail-removed",
    "lock-out",
    "metadata-v1-allowed",
    "multi-az-off",
    "one-way-door",
    "open-endpoint",
    "open-trust",
    "overwrites-others",
    "privilege-escalation",
    "public-access-block-lowered",
    "public-resource",
    "redundancy-cut",
    "restart",
    "retention-shortened",
    "switched-off",
]
GuardRule = Literal[
    "audit-trail-lowered",
    "backups-lowered",
    "deletion-protection-removed",
    "encryption-lowered",
    "guardrail-removed",
    "metadata-v1-allowed",
    "public-access-block-lowered",
    "retention-shortened",
]
# How an attribute of an existing resource changes. review/hazards/comparisons.py has the meaning of each.
Comparison = Literal[
    "changes",
    "added",
    "dropped",
    "turned_off",
    "turned_on",
    "opted_in",
    "raised",
    "reduced",
    "halved",
    "shortened",
    "fewer_days",
    "gained_member",
    "lost_member",
    "ranked",
    "older_tls",
    "major_upgrade",
    "unbound",
    "never",
]
Condition = Literal["is", "becomes"]  # a value that is dangerous in itself; `becomes` spares a new resource
Event = Literal["created", "deleted", "replaced"]


class DataEntry(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Bounds(DataEntry, kw_only=True):
    """A test that is more than a word. Every part that is given must hold."""

    at_least: float | None = None  # a list counts as its length, and a period as its seconds
    at_most: float | None = None
    like: Names = ()  # `*` matches any text
    unlike: Names = ()
    other_than: Names = ()  # it is set, and to none of these words
    internet: bool = False  # a wide public address range
    everyone: bool | None = None  # address ranges that together are half of the internet or more
    past: bool = False  # a date that is the day of the review, or earlier
    admits_strangers: Names = ()  # a CEL condition that can be met whatever the claims that fit these patterns are
    changed: bool | None = None
    was: "Test | None" = None  # of the earlier value
    names_lost: str = ""  # of another resource: it names what this attribute of the judged resource no longer does
    same_as: str = ""  # of another resource: it names what this attribute of the judged resource names

    def __post_init__(self) -> None:
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError("Expected `at_least` to be no more than `at_most`")


# `true` is for anything that is set and not off, and `false` for the rest. Words match in any case.
Test = bool | Names | Bounds
Tests = dict[Name, Test]  # by dotted attribute


class Hazard(DataEntry, kw_only=True):
    """One way in which a change to a resource does harm."""

    rule: HazardRule
    of: Names = ()
    when: Comparison | Condition | Event = "changes"
    was: Test | None = None
    now: Test | None = None
    best_first: tuple[Name, ...] = ()  # for `ranked`
    key: Names = ()  # what tells the members of a list of blocks apart
    default: float | None = None  # what an unset number means
    where: Tests = {}  # of the block that holds the attribute, or of the member that is gained or lost
    only_if: Tests = {}  # of the resource: all hold
    unless: Tests = {}  # none holds
    only_with: dict[Name, Tests] = {}  # by type: some such resource is there after the apply
    unless_with: dict[Name, Tests] = {}
    on_existing: Names = ()  # these attributes, or with `*` all, name nothing that the plan creates
    in_production: bool = False
    in_stores: bool = False  # only for a type that holds something
    old_first: bool | None = None  # only for a replacement without create_before_destroy, or only for one with it
    so: str = ""  # completes "ADDRESS changes this, so ..."
    state: str = ""  # completes "ADDRESS will be ..."
    meaning: str = ""  # this, the remedy and the severity default to the rule's
    remedy: str = ""
    severity: Severity | None = None
    alias: str = ""
    newer: bool = False  # only a beta or a later release of the provider has its attributes

    def __post_init__(self) -> None:
        if not self.of and self.when not in ("created", "deleted", "replaced"):
            raise ValueError("Expected `of`, the attribute that changes")
        if self.when in ("is", "becomes") and self.now is None:
            raise ValueError(f"Expected `now` beside `when = {self.when}`")
        if (self.when == "ranked") != bool(self.best_first):
            raise ValueError("Expected `best_first` beside `when = ranked`, and only there")
        if self.when in ("created", "deleted", "replaced") and (self.where or (self.was, self.now) != (None, None)):
            raise ValueError(f"Expected `only_if` in place of `was`, `now` or `where` beside `when = {self.when}`")
        of_others = [name for tests in (*self.only_with.values(), *self.unless_with.values()) for name in tests]
        for name in (*several(self.of), *several(self.key), *self.where, *self.only_if, *self.unless, *of_others):
            if "[" in name or any(step in ("", "*") or step.isdecimal() for step in name.split(".")):
                raise ValueError(f"Expected a dotted attribute without indexes in place of `{name}`")
        of_a_value = [test for test in (self.was, self.now, *self.where.values()) if isinstance(test, Bounds)]
        if any(test.changed is not None or test.was is not None for test in of_a_value):
            raise ValueError("Expected a test with `changed` or `was` only in `only_if` and `unless`")
        undated = (self.was, *self.where.values(), None if self.when in ("is", "becomes") else self.now)
        if any(isinstance(test, Bounds) and test.past for test in undated):
            raise ValueError("Expected `past` only in `only_if`, in `unless`, or in the `now` of `is` or `becomes`")
        own = (*of_a_value, *self.only_if.values(), *self.unless.values())
        if any(isinstance(test, Bounds) and (test.same_as or test.names_lost) for test in own):
            raise ValueError("Expected `same_as` and `names_lost` only in `only_with` and `unless_with`")


class Guard(DataEntry, kw_only=True):
    """Says that a resource is itself a safeguard, so that deleting it lowers one."""

    rule: GuardRule
    subject: Names = ()  # the attributes that name what it guards


class Firewall(DataEntry, kw_only=True):
    """Where a type keeps the parts of an inbound rule."""

    rules: str = ""  # the block that holds each rule; empty when the resource is one rule
    sources: tuple[Name, ...]
    lists: str = ""  # the attribute that names prefix lists
    protocol: str = "protocol"
    ports: tuple[Name, Name] = ("from_port", "to_port")
    port_ranges: tuple[Name, ...] = ()  # attributes of text such as "22" or "1000-2000", in place of `ports`
    inbound: tuple[Name, Name] | None = None  # an attribute, and its value in an inbound rule
    action: str = ""  # "allow" or "deny"
    order: str = ""
    target: str = ""  # what the rule is attached to
    stateless: bool = False


class PrefixList(DataEntry, kw_only=True):
    id: Name
    ranges: Name


class Member(DataEntry, kw_only=True):
    """Says that a resource is one of several that serve a whole, so that losing the last is an outage."""

    of: Name  # the attribute that names the whole
    whole: Name  # as a noun
    called: Name
    slow: bool = False  # a new one takes minutes to come up, so replacing the last one is an outage too


class Claim(DataEntry, kw_only=True):
    """A part of some object that a resource manages: all of it, unless it `adds` one entry."""

    part: Name  # as a noun. Resources that name the same part of the same object are rivals.
    of: Names  # the attributes, any of which names the object. `*` is all that could, within a family of types.
    scope: Names = ()  # two claims that differ in one of these attributes are about different parts
    inline: str = ""  # it manages the part only when the source sets this attribute
    lists: str = ""  # the attribute that names every entry, so that it can agree with a resource that adds one
    adds: str = ""  # the attribute that names its one entry
    only_if: Tests = {}


class PriceInput(DataEntry, kw_only=True):
    """A value that a price depends on. The steps that are given are taken in this order."""

    of: Names  # attributes, with indexes as in `disk.0.size`, or other inputs. The first that is set counts.
    via: tuple[Name, Name] | None = None  # they are another resource's: its type, and the argument that names it
    largest: bool = False  # the largest of them counts instead
    changed: bool = False  # the value is only whether an update changes one of these attributes
    counted: bool = False  # the length of a list
    pattern: str = ""  # a regular expression for the lower-case value, whose groups are kept
    means: dict[str, str | float] = {}  # what the first of these words that it fits stands for. `*` matches any text.
    past: bool = False  # whether that date has come
    default: str | float | None = None
    per: Annotated[float, Meta(gt=0)] = 1  # it is divided by this
    plus: float = 0  # negative for what is included in another charge
    at_least: float = 0
    at_most: float = 0
    steps: tuple[float, ...] = ()  # it is rounded up to one of these

    def __post_init__(self) -> None:
        if not self.of:
            raise ValueError("Expected an attribute or an input in `of`")
        if self.pattern:
            try:
                re.compile(self.pattern)
            except re.error as error:
                raise ValueError(f"Expected a regular expression in `pattern`: {error}") from None


class Charge(DataEntry, kw_only=True):
    """One line of a bill: a price from the tables, or all that another type is charged."""

    of: Names = ()  # the price's key, with `{name}` for a value. Further keys stand in for it, as approximate.
    like: str = ""  # the other type
    given: dict[Name, Name] = {}  # that type's attributes, by their names here. With none, they are named alike.
    times: Names = ()
    each: str = ""  # once for each of these blocks, in which names are then looked up
    only_if: dict[Name, str | tuple[str, ...]] = {}  # each value fits one of its words. An unset one is "".
    unless: dict[Name, str | tuple[str, ...]] = {}  # not all of these do

    def __post_init__(self) -> None:
        if bool(self.of) == bool(self.like):
            raise ValueError("Expected exactly one of `of` and `like`")


class Price(DataEntry, kw_only=True):
    """How a type is charged. With no charges and no `by_use`, it is free."""

    charges: tuple[Charge, ...] = ()
    inputs: dict[Name, PriceInput] = {}
    by_use: str = ""  # what else it is charged for, as a noun
    located_with: tuple[Name, Name] | None = None  # the resource whose region it has, named as in `via`


class TypeFacts(DataEntry, kw_only=True):
    """What is known about one type. At most one of the first four, its kind, is set."""

    holds: str = ""  # what is lost, as a noun
    serves: str = ""  # what stops, as a noun
    grants: bool = False
    harmless: bool = False
    rebuilt: bool = False  # what it holds is usually made again, so its loss only warns
    inside: bool = False  # it lives in another store, and is no separate loss when that goes too
    inert: bool = False  # it exists only in the state or in a local file, so it can expose nothing
    retired: bool = False  # today's provider has dropped it
    newer: bool = False  # only a beta or a later release of the provider has it
    harmless_if: tuple[Tests, ...] = ()  # with any of these sets of values, destroying it loses nothing
    rebuilt_if: tuple[Tests, ...] = ()
    precious_if: tuple[Tests, ...] = ()  # deleting one with these values blocks, though the type is `rebuilt`
    hazards: tuple[Hazard, ...] = ()
    guards: Guard | None = None
    owns: tuple[Claim, ...] = ()
    stops_when_left: bool = False  # a setting that keeps it at a destroy still switches it off
    dies_with: Names = ()  # it is gone when an object of one of these types, which it names, is made anew
    machine: bool = False  # what it holds is on its disks
    copies: str = ""  # the attribute that says how many copies of it run
    cluster_instance: bool = False  # of the database that `cluster_identifier` names
    member: Member | None = None
    dns_record: bool = False
    gates_access: bool = False  # traffic or calls are refused while it is away
    firewall: Firewall | None = None
    prefix_list: PrefixList | None = None
    admits_range: bool = False  # from `start_ip_address` to `end_ip_address`
    expiry: Literal["", "s3", "google-storage", "ecr"] = ""  # the form of its lifecycle rules
    price: Price | None = None
    line: int = 0  # where a team's entry starts in its settings, filled in when they are read

    def __post_init__(self) -> None:
        kinds = sum(map(bool, (self.holds.strip(), self.serves.strip(), self.grants, self.harmless)))
        if kinds > 1 or not any(getattr(self, name) for name in self.__struct_fields__):
            raise ValueError("Expected exactly one of `holds`, `serves`, `grants` and `harmless`")
        of_a_loss = (
            test for tests in (*self.harmless_if, *self.rebuilt_if, *self.precious_if) for test in tests.values()
        )
        if any(isinstance(test, Bounds) and test.past for test in of_a_loss):
            raise ValueError("Expected `past` only in a hazard")
        if (self.rebuilt or self.inside) and not self.holds:
            raise ValueError("Expected `rebuilt` and `inside` only beside `holds`")

    @property
    def has_kind(self) -> bool:
        return bool(self.holds.strip() or self.serves.strip() or self.grants or self.harmless)


def several(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else names
