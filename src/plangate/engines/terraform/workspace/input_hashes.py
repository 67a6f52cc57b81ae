"""Hashes the user's files that a plan comes from, so that an edit after the plan is noticed."""

import hashlib
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from plangate.core.errors import InputError
from plangate.core.stack import Stack, Watched
from plangate.engines.terraform.program import lockfile
from plangate.engines.terraform.workspace.data_dir import backend_files
from plangate.engines.terraform.workspace.private_copy import PRIVATE
from plangate.engines.terraform.workspace.unnamed_inputs import (
    edited_unnamed,
    everything_in,
    watch_unnamed,
    widened,
    with_git_ignored,
)
from plangate.hcl.files.indirect import indirect
from plangate.hcl.files.loaded_at_apply import Loaded
from plangate.hcl.files.paths import inputs
from plangate.hcl.index import Index
from plangate.hcl.modules import SUFFIXES, source_names
from plangate.hcl.unread import lost_folders
from plangate.repo.private_files import is_state
from plangate.repo.tree import Folder, is_within, join

LOADED = (*SUFFIXES, ".auto.tfvars", ".auto.tfvars.json", "terraform.tfvars", "terraform.tfvars.json")


def watch(stack: Stack, index: Index, others: Iterable[str], downloaded: Iterable[str] = ()) -> Watched:
    """Hash a plan's inputs, with `others` such as the proposal's files, and the `downloaded` modules."""
    named, computed = inputs(index), indirect(index)
    settings = [*stack.var_files, *backend_files(stack), lockfile.FILE]
    paths = {*named.read, *computed.paths, *others, *(file.name for file in index.values)}
    paths.update(join(stack.path, name) for name in settings)
    own = (module.folder for module in index.distinct() if not module.remote)
    modules = sorted({*downloaded, *lost_folders(index).values(), *own})
    # A worker's checkout is of one commit, and nobody edits it.
    unnamed = None if stack.portable else watch_unnamed(stack.root, computed.read, computed.listed)
    return hashed(stack.root, Watched(modules, sorted(paths), sorted(named.written), {}, unnamed))


def hashed(root: Path, watched: Watched) -> Watched:
    """The same watch, with the hashes of the named files as they are now."""
    return replace(watched, hashes=_hashes(root, watched.modules, watched.paths, watched.ignored))


def with_unnamed_as_now(root: Path, watched: Watched) -> Watched:
    """The same watch with its unnamed files hashed anew, after a plan whose programs may have written some."""
    then = watched.unnamed
    return replace(watched, unnamed=watch_unnamed(root, then.read, then.listed)) if then else watched


def with_loaded(root: Path, folder: str, watched: Watched, loaded: Loaded) -> Watched:
    """The same watch, with what the stack in `folder` loads at the apply. Files watched already keep their hashes."""
    more = sorted(file for file in loaded.files if not any(is_within(file, path) for path in watched.paths))
    listed = {*loaded.listed, *map(everything_in, loaded.folders)}
    unnamed = widened(root, watched.unnamed, loaded.read, listed)
    return replace(
        watched,
        paths=sorted({*watched.paths, *more}),
        hashes=_hashes(root, [], more, watched.ignored) | watched.hashes,
        unnamed=unnamed and with_git_ignored(root, folder, unnamed, loaded.folders),
    )


def edited(root: Path, watched: Watched) -> list[str]:
    """The files that were changed, added or removed since."""
    now = _hashes(root, watched.modules, watched.paths, watched.ignored)
    named = {path for path in now.keys() | watched.hashes.keys() if now.get(path) != watched.hashes.get(path)}
    return sorted(named | edited_unnamed(root, watched.unnamed, watched.ignored) if watched.unnamed else named)


def without(watched: Watched, written: Collection[str]) -> Watched:
    """Leaves out more files that planning itself writes."""
    hashes = {path: digest for path, digest in watched.hashes.items() if path not in written}
    return replace(watched, ignored=sorted({*watched.ignored, *written}), hashes=hashes)


def differing(index: Index, watched: Watched, proposed: Collection[str] = ()) -> list[str]:
    """The source and var files that were hashed with other contents than the index read, or that it never saw."""
    read = {file.name: hashlib.sha256(file.content).hexdigest() for file in (*index.files(), *index.values)}
    for module in (module for module in index.distinct() if not module.remote):
        for name in source_names(index.tree.names(module.folder), index.program):
            if (path := join(module.folder, name)) in watched.hashes:
                read.setdefault(path, "")
    changed = (path for path, digest in read.items() if watched.hashes.get(path) != digest)
    return sorted(path for path in changed if path not in proposed and index.tree.follow(path)[0] not in proposed)


def _hashes(root: Path, modules: list[str], paths: list[str], ignored: list[str]) -> dict[str, str]:
    tree = Folder(root)
    loaded = [join(folder, name) for folder in modules for name in tree.names(folder) if name.endswith(LOADED)]
    named = (file for path in paths for file in _files(tree, path) if not any(is_within(file, at) for at in ignored))
    return {path: _hash(root / path) for path in {*loaded, *named} if os.path.isfile(root / path)}  # noqa: PTH113


def _hash(file: Path) -> str:
    try:
        with file.open("rb", buffering=0) as content:
            return hashlib.file_digest(content, "sha256").hexdigest()
    except OSError as error:
        raise InputError("A file cannot be read", f"{file}: {error.strerror}", "Check its permissions.") from None


def _files(tree: Folder, path: str) -> Iterator[str]:
    if is_state(path):
        return
    yield path
    for name in tree.names(path):
        if name not in PRIVATE and not (tree.is_link(inner := join(path, name)) and tree.is_folder(inner)):
            yield from _files(tree, inner)
