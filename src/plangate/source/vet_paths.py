"""Vets where source reads and writes."""

import posixpath
from collections.abc import Iterator
from typing import Any

from plangate.source.choices import Term, Unsure, alternatives, choices
from plangate.source.difference import Difference
from plangate.source.hcljson import read_template
from plangate.source.held import Held, hold
from plangate.source.index import SUFFIXES, Index
from plangate.source.paths import is_own_file, known_start, places
from plangate.source.protected import is_private_folder, is_protected
from plangate.source.scopes import targets
from plangate.source.sites import MAY_CALL, Site, calls, sites
from plangate.source.tree import is_outside, is_within, join
from plangate.source.vet_files import new_link

BUILD = "build"
_ARCHIVES = (".zip", ".jar", ".tar.gz", ".tgz")
_READ = 'Name a file in the repository outright, as in "${path.module}/policy.json".'
_WRITE = 'Write into a build folder, as in "${path.module}/build/function.zip".'
_PLAIN = "Read the file in the module, and pass its content to the template."


def vet_paths(change: Difference) -> Iterator[Held]:
    earlier = {_signature(site) for site in sites(change.before)}
    for site in sites(change.after):
        if is_own_file(change.after, site):
            continue
        yield from _new_links(change, site)
        held = next(_faults(change.after, site), None)
        templates = [path for path in _templates(change.after, site) if _reads_files(change.after, path)]
        if held or templates:
            same = _signature(site) in earlier and not change.upstream(_sources(change.after, site, bool(templates)))
            if held and not same:
                yield held
            # The other arguments of the call can steer what the template reads.
            same = same and _whole(site) in map(_whole, sites(change.before))
            for path in templates:
                if not (same and change.same_file(path)):
                    yield hold(site.attribute, f"The template {path} calls a file function, or cannot be read.", _PLAIN)


def _terms(term: Term) -> Iterator[Term]:
    """A term, and the collections that its loop names come from."""
    yield term
    for name in sorted({part.value for part in term.expression.walk() if part.kind == "name"} & term.names.keys()):
        yield from _terms(term.names[name].collection)


def _signature(site: Site) -> tuple[Any, ...]:
    steering = site.rest if site.use != "template" else ()
    terms = [term for part in (site.path.expression, *steering) for term in _terms(site.path.at(part))]
    roles = tuple((name, binding.part) for term in terms for name, binding in term.names.items())
    return site.owner, site.name, roles, tuple(term.expression.shape() for term in terms)


def _whole(site: Site) -> tuple[Any, ...]:
    return site.owner, tuple(term.expression.shape() for part in site.rest for term in _terms(site.path.at(part)))


def _sources(index: Index, site: Site, with_rest: bool) -> Iterator[str]:
    module = site.path.module
    if module is None:
        yield site.owner
        return
    yield from [module] if module else ()
    for part in (site.path.expression, *(site.rest if with_rest or site.use != "template" else ())):
        for term in _terms(site.path.at(part)):
            yield from (each for name in term.expression.references() for each in targets(index, module, name))


def _faults(index: Index, site: Site) -> Iterator[Held]:
    subject, remedy = f"`{site.name}` in {site.owner}", _WRITE if site.use == "write" else _READ
    if site.use == "reveal":
        yield hold(site.attribute, f"{subject} takes the mask off a secret.", "Leave the value sensitive.")
        return
    if site.use == "string":
        yield hold(site.attribute, f"{subject} runs a string as a template.", "Use a template file, or interpolation.")
        return
    try:
        paths = places(index, site.path)
        if site.use == "list":
            patterns = [
                each for part in site.rest for text in choices(index, site.path.at(part)) for each in alternatives(text)
            ]
            if any(".." in each.replace("\x03", "") or "\\" in each for each in patterns):
                raise Unsure
    except Unsure:
        yield hold(site.attribute, f"{subject} takes a path that the source alone does not settle.", remedy)
        return
    for path in sorted(paths):
        # Terraform tidies `..` away before it opens a file, and providers leave that to the system.
        for real in {index.tree.follow(path)[0], index.tree.follow(join(path))[0], join(path)}:
            if fault := _fault(index, site, real):
                yield hold(site.attribute, f"{subject} {fault}.", remedy)


def _fault(index: Index, site: Site, path: str | None) -> str:
    if path is None or is_outside(path):
        return "leads outside the repository"
    if site.use == "list":
        return "lists a folder of state or credentials" if is_private_folder(path) else ""
    if _is_guarded(index, path):
        return "names state, a var file or credentials"
    if site.use == "write":
        return _write_fault(index, site, path)
    if not index.tree.is_folder(path):
        return ""
    if is_within(index.folder.casefold(), path.casefold()):
        return "takes in the stack's own folder, which holds its state"
    for inner in index.tree.walk(path):
        real = index.tree.follow(inner)[0] if index.tree.is_link(inner) else inner
        if real is None or _is_guarded(index, real) or (real != inner and index.tree.is_folder(real)):
            return f"takes in {inner}, which may hold or lead to state or credentials"
    return ""


def _is_guarded(index: Index, path: str) -> bool:
    return is_private_folder(path) if index.tree.is_folder(path) else is_protected(index, path)


def _write_fault(index: Index, site: Site, path: str) -> str:
    parts = path.split("/")
    builds = ["/".join(parts[: at + 1]).casefold() for at, part in enumerate(parts[:-1]) if part == BUILD]
    sources = [module.folder.casefold() for module in index.distinct()]
    if all(any(is_within(folder, build) for folder in sources) for build in builds):
        return "writes outside a build folder"
    if path.casefold().endswith(SUFFIXES):
        return "writes Terraform source"
    if site.block.labels[0] == "archive_file" and not path.endswith(_ARCHIVES):
        return "writes an archive over a file of another kind"
    return ""


def _reach(index: Index, site: Site) -> set[str]:
    """What the site may name. Where that is unsure, the folder that it starts with, or else its module's."""
    try:
        return places(index, site.path)
    except Unsure:
        start = known_start(index, site.path) or index.modules[site.path.module or ""].folder
        return {start if index.tree.is_folder(start) or index.tree.exists(start) else posixpath.dirname(start) or "."}


def _below(index: Index, site: Site) -> Iterator[str]:
    for path in _reach(index, site):
        yield path
        if (real := index.tree.follow(path)[0]) and index.tree.is_folder(real):
            yield from index.tree.walk(real, skip=is_private_folder)


def _new_links(change: Difference, site: Site) -> Iterator[Held]:
    tree = change.after.tree
    if site.use not in ("string", "reveal"):
        for path in _below(change.after, site):
            for link in {*tree.follow(path)[1], *tree.follow(join(path))[1]}:
                yield from new_link(change, link)


def _templates(index: Index, site: Site) -> list[str]:
    if site.use != "template":
        return []
    named = _reach(index, site)
    paths = (path for path in _below(index, site) if path in named or not path.endswith(SUFFIXES))
    return sorted(filter(None, {index.tree.follow(join(path))[0] for path in paths}))


def _reads_files(index: Index, path: str) -> bool:
    content = b"" if is_protected(index, path) else index.tree.read(path) or b""
    if not MAY_CALL.search(content):
        return False
    template = read_template(content.decode("utf-8-sig", errors="replace"))
    return any(part.kind == "unreadable" for part in template.walk()) or any(calls(Term(template, None)))
