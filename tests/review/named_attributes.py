"""Holds the types and attributes that the data names to the providers' schemas."""

import tomllib
from fnmatch import fnmatchcase

import msgspec

from plangate.core.resource_types import Bounds, TypeFacts, several
from plangate.knowledge import loader

ANY_KEY = "*"


def paths(block, prefix=""):
    """Every dotted attribute of a schema's block. One that takes any keys is also given with `*` after it."""
    for name, attribute in block.get("attributes", {}).items():
        yield prefix + name
        yield from paths(attribute.get("nested_type", {}), f"{prefix}{name}.")
        yield from _members(attribute.get("type"), f"{prefix}{name}.")
    for name, nested in block.get("block_types", {}).items():
        yield prefix + name
        if prefix.count(".") < 6:
            yield from paths(nested["block"], f"{prefix}{name}.")


def _members(form, prefix):
    match form:
        case "dynamic" | ["map", _]:
            yield prefix + ANY_KEY
        case ["object", members]:
            for name, member in members.items():
                yield prefix + name
                yield from _members(member, f"{prefix}{name}.")
        case [_, inner]:
            yield from _members(inner, prefix)


def faults(schema):
    """`schema` has the paths of each type. A type of a provider that it lacks is passed over."""
    providers = {name.partition("_")[0] for name in schema}
    for file in sorted(loader.FOLDER.rglob("*.toml")):
        if file.parent.name == loader.VOCABULARY:
            continue
        for pattern, facts in msgspec.convert(tomllib.loads(file.read_text()), dict[str, TypeFacts]).items():
            own = loader.facts_of(pattern) if loader.is_listed(pattern) else facts
            if pattern == loader.EVERY_TYPE:
                yield from _unknown_anywhere(facts, schema)
            elif not (own.retired or own.newer):
                for types, name in _named(pattern, facts):
                    if types.partition("_")[0] in providers and not _exists(types, name, schema):
                        yield f"{pattern}: {types} has no {name}"


def _exists(pattern, name, schema):
    steps = name.split(".")
    spellings = {name, *(".".join([*steps[:depth], ANY_KEY]) for depth in range(1, len(steps)))}
    types = [kind for kind in schema if fnmatchcase(kind, pattern)] if "*" in pattern else schema.keys() & {pattern}
    return any(name == "id" or spellings & schema[kind] for kind in types)


def _unknown_anywhere(facts, schema):
    endings = {".".join(path.split(".")[-length:]) for found in schema.values() for path in found for length in (1, 2)}
    return (
        f"*: no type has {name}"
        for hazard in facts.hazards
        if not hazard.newer
        for name in several(hazard.of)
        if name not in endings
    )


def _named(kind, facts):
    """Each attribute that an entry names, with its type."""
    names = [name for tests in (*facts.harmless_if, *facts.rebuilt_if, *facts.precious_if) for name in tests]
    names += [facts.copies, facts.member and facts.member.of, *several(facts.guards.subject if facts.guards else ())]
    names += ["start_ip_address", "end_ip_address"] if facts.admits_range else []
    names += [facts.prefix_list.id, facts.prefix_list.ranges] if facts.prefix_list else []
    names += _of_firewall(facts.firewall) if facts.firewall else []
    yield from _of_price(kind, facts.price) if facts.price else ()
    yield from ((whole, "id") for whole in several(facts.dies_with))
    for claim in facts.owns:
        names += [*several(claim.of), *several(claim.scope), claim.inline, claim.lists, claim.adds, *claim.only_if]
    for hazard in (hazard for hazard in facts.hazards if not hazard.newer):
        names += [*several(hazard.of), *hazard.only_if, *hazard.unless, *several(hazard.on_existing)]
        for name in several(hazard.of):
            block = name if hazard.when.endswith("_member") else name.rpartition(".")[0]
            inner = (*hazard.where, *several(hazard.key)) if name not in DOCUMENTS else ()
            names += [f"{block}.{attribute}".lstrip(".") for attribute in inner]
        for other, tests in (hazard.only_with | hazard.unless_with).items():
            yield from ((other, name) for name in ("id", *tests))
            names += [test.same_as or test.names_lost for test in tests.values() if isinstance(test, Bounds)]
    yield from ((kind, name) for name in names if name and name != "*")


def _of_price(kind, price):
    """The attributes that inputs read. Of several, the later ones may be an older provider's."""
    blocks = ["", *(f"{charge.each}." for charge in price.charges if charge.each and not charge.like)]
    yield from ((kind, charge.each) for charge in price.charges if charge.each)
    for name, source in price.inputs.items():
        first = several(source.of)[0].lstrip("/")
        if source.via:
            yield kind, source.via[1]
        if source.via or (len(blocks) == 1 and (first == name or first not in price.inputs)):
            yield (
                source.via[0] if source.via else kind,
                ".".join(step for step in first.split(".") if not step.isdecimal()),
            )


def _of_firewall(firewall):
    """Google keeps the sources outside the block that has the ports."""
    inside = (firewall.protocol, *(firewall.port_ranges or firewall.ports))
    return [firewall.rules, firewall.target, *(f"{firewall.rules}.{name}".lstrip(".") for name in inside)]


DOCUMENTS = ("schema", "container_definitions")  # lists that are written as JSON text
