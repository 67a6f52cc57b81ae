"""Hashes the user's files that a plan comes from, so that an edit after the plan is noticed."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from plangate.changes.stack import Stack, Watched
from plangate.engines.terraform import lockfile
from plangate.engines.terraform.scratch import PRIVATE, is_state
from plangate.source.index import SUFFIXES, Index
from plangate.source.paths import inputs
from plangate.source.tree import Folder, is_within, join

LOADED = (*SUFFIXES, ".auto.tfvars", ".auto.tfvars.json", "terraform.tfvars", "terraform.tfvars.json")


def watch(stack: Stack, index: Index, others: Iterable[str]) -> Watched:
    """`others` are more files that count: the proposal's, and var files given as arguments."""
    named = inputs(index)
    settings = [*stack.var_files, *(each for each in stack.backend_config if "=" not in each), lockfile.FILE]
    paths = sorted({*named.read, *others, *(join(stack.path, name) for name in settings)})
    modules = sorted(module.folder for module in index.distinct() if not module.remote)
    return hashed(stack.root, modules, paths, sorted(named.written))


def hashed(root: Path, modules: list[str], paths: list[str], ignored: list[str]) -> Watched:
    return Watched(modules, paths, ignored, _hashes(root, modules, paths, ignored))


def edited(root: Path, watched: Watched) -> list[str]:
    """The files that were changed, added or removed since."""
    now = _hashes(root, watched.modules, watched.paths, watched.ignored)
    return sorted(path for path in now.keys() | watched.hashes.keys() if now.get(path) != watched.hashes.get(path))


def _hashes(root: Path, modules: list[str], paths: list[str], ignored: list[str]) -> dict[str, str]:
    tree = Folder(root)
    loaded = [join(folder, name) for folder in modules for name in tree.names(folder) if name.endswith(LOADED)]
    named = (file for path in paths for file in _files(tree, path) if not any(is_within(file, at) for at in ignored))
    contents = ((path, tree.read(path)) for path in {*loaded, *named})
    return {path: hashlib.sha256(content).hexdigest() for path, content in contents if content is not None}


def _files(tree: Folder, path: str) -> Iterator[str]:
    if is_state(path):
        return
    yield path
    for name in tree.names(path):
        if name not in PRIVATE and not (tree.is_link(inner := join(path, name)) and tree.is_folder(inner)):
            yield from _files(tree, inner)
