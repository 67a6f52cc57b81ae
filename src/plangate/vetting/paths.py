"""Vets where source reads and writes."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import PurePosixPath
from typing import Any

from plangate.hcl.changed_blocks import ChangedBlocks
from plangate.hcl.files.module_templates import steerable_sites
from plangate.hcl.files.paths import known_start, places
from plangate.hcl.files.protected import is_protected
from plangate.hcl.files.sites import MAY_CALL, Site, calls
from plangate.hcl.index import Index
from plangate.hcl.modules import SUFFIXES
from plangate.hcl.syntax.json_syntax import read_template
from plangate.hcl.values.possible_values import SETTABLE, Term, TooManyValues, alternatives, choices
from plangate.hcl.values.scopes import targets
from plangate.repo.private_files import is_private_folder
from plangate.repo.tree import is_outside, is_within, join
from plangate.vetting.files import new_link
from plangate.vetting.held import Held, hold

BUILD = "build"
_ARCHIVES = (".zip", ".jar", ".tar.gz", ".tgz")
_READ = 'Name a file in the repository outright, as in "${path.module}/policy.json".'
_WRITE = 'Write into a build folder, as in "${path.module}/build/function.zip".'
_PLAIN = "Read the file in the module, and pass its content to the template."


def vet_paths(change: ChangedBlocks) -> Iterator[Held]:
    index, earlier = change.after, defaultdict(list)
    for site in steerable_sites(change.before):
        earlier[site.owner, site.name].append(site)
    below, reads_files = cache(partial(_below, index)), cache(partial(_reads_files, index))
    reached = set[str]()
    for site in steerable_sites(index):
        alike, named = earlier[site.owner, site.name], _reach(index, site)
        reached |= named if site.use != "list" else set()  # the files that are then read have sites of their own
        held = next(_faults(index, site), None)
        if held and not any(_names_no_more(change, old, site) for old in alike):
            yield held
        templates = {path for top in named for path in below(top) if site.use == "template"}
        for path in sorted(templates):
            if (path in map(join, named) or not path.endswith(SUFFIXES)) and reads_files(path):
                yield from _vet_template(change, alike, site, path)
    for path in {path for top in reached for path in (top, *below(top))}:
        for link in {*index.tree.follow(path)[1], *index.tree.follow(join(path))[1]}:
            yield from new_link(change, link)


def _vet_template(change: ChangedBlocks, alike: list[Site], site: Site, path: str) -> Iterator[Held]:
    real = change.after.tree.follow(path)[0] or path
    if not (change.same_file(real) and any(_is_unchanged(change, old, site, with_rest=True) for old in alike)):
        yield hold(site.attribute, f"The template {path} calls a file function, or cannot be read.", _PLAIN)


def _names_no_more(change: ChangedBlocks, old: Site, new: Site) -> bool:
    """Whether the base already reached whatever this site reaches."""
    if new.use in ("read", "write", "template"):
        with suppress(TooManyValues):
            now = places(change.after, new.path)
            if len(was := places(change.before, old.path)) == 1:  # of several, the base may never have used the worst
                return set(map(PurePosixPath, now)) <= set(map(PurePosixPath, was))  # `.` aside, but not `..`
    return _is_unchanged(change, old, new, with_rest=new.use != "template")


def _is_unchanged(change: ChangedBlocks, old: Site, new: Site, *, with_rest: bool) -> bool:
    earlier, terms = _terms(old, with_rest), _terms(new, with_rest)
    if list(map(_signature, earlier)) != list(map(_signature, terms)):
        return False
    if (module := new.path.module) is None:
        return not change.upstream([new.owner])
    read = [
        target
        for term in terms
        for name in term.expression.references()
        for target in targets(change.after, module, name)
    ]
    steering = [path.expression for term in terms for _, _, path, _ in calls(term)]  # a path read from another file
    return not (change.upstream([*read, *filter(None, [module])]) or change.changed_file(module, steering))


def _terms(site: Site, with_rest: bool) -> list[Term]:
    """The site's arguments, and the collections that their loop names come from."""
    terms, seen = [site.path, *map(site.path.at, site.rest if with_rest else ())], set()
    for term in terms:
        for name in sorted({part.value for part in term.expression.walk() if part.kind == "name"} & term.names.keys()):
            if id(collection := term.names[name].collection) not in seen:
                seen.add(id(collection))
                terms.append(collection)
    return terms


def _signature(term: Term) -> tuple[Any, ...]:
    return term.expression.shape(), [(name, binding.part) for name, binding in term.names.items()]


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
                alternative
                for part in site.rest
                for text in choices(index, site.path.at(part))
                for alternative in alternatives(text)
            ]
            if any(".." in pattern.replace(SETTABLE, "") or "\\" in pattern for pattern in patterns):
                raise TooManyValues
    except TooManyValues:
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
    if site.use in ("string", "reveal"):
        return set()
    try:
        return places(index, site.path)
    except TooManyValues:
        start = known_start(index, site.path) or index.modules[site.path.module or ""].folder
        return {start if index.tree.exists(start) else posixpath.dirname(start) or "."}


def _below(index: Index, path: str) -> list[str]:
    if is_outside(path := join(path)) or index.tree.follow(path)[0] is None:
        return []
    return list(index.tree.walk(path, skip=is_private_folder)) if index.tree.is_folder(path) else [path]


def _reads_files(index: Index, path: str) -> bool:
    content = index.tree.read(path) or b""
    if not MAY_CALL.search(content):
        return False
    template = read_template(content.decode("utf-8-sig", errors="replace"))
    return any(part.kind == "unreadable" for part in template.walk()) or any(calls(Term(template, None)))
