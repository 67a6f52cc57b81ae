"""Checks that a unit's working folder has the same files in a copy as in its own place, where hooks write some."""

import os
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from plangate.core.errors import PlangateError, Refused
from plangate.engines.terraform.program import arguments as passed
from plangate.engines.terraform.program import lockfile
from plangate.engines.terraform.workspace.input_hashes import LOADED
from plangate.engines.terragrunt import inputs as given
from plangate.engines.terragrunt import manifests
from plangate.engines.terragrunt.assembly import Assembler, Assembly, working_files
from plangate.engines.terragrunt.places import CACHE
from plangate.hcl.files.indirect import Indirect, indirect
from plangate.hcl.files.paths import inputs
from plangate.hcl.index import Index
from plangate.repo.private_files import is_state
from plangate.repo.tree import Folder, Layered, is_within, join

BEFORE_PLAN = ("terragrunt-read-config", "init-from-module", "init", "plan")  # the commands whose hooks have run
_WRITE_ANOTHER_WAY = "Have the hook use path_relative_to_include() or a relative path, or use Terragrunt itself."


def insist_on_same_files(assembler: Assembler, assembly: Assembly) -> None:
    """Refuse files that differ in a copy. Hooks run again only if they write what the plan may read."""
    has_hooks, left_over = not assembly.hooked.isdisjoint(BEFORE_PLAN), _left_in_cache(assembler, assembly)
    if not (has_hooks or left_over):
        return
    var_files = passed.values(given.plan_arguments(assembler.stack, assembly), "var-file")
    program = assembler.dependencies.program.name
    index = Index(Layered(assembler.tree, assembly.files), assembly.module, program, None, var_files)
    computed = indirect(index, knows_variables=False)
    _insist_on_none_read(left_over, index, computed)
    if not has_hooks:
        return
    _insist_on_none_left_behind(assembler, assembly, index, computed)
    written = _read_by_plan(index, computed, assembly.files)
    with suppress(PlangateError):  # where the unit needs its hooks, any of the files may be theirs
        written &= _differences(assembly.files, assembler.without_hooks().assemble().files) if written else set()
    if not written:
        return
    with assembler.scratch.moved():
        elsewhere = assembler.files_again(assembly)
    again = assembler.files_again(assembly)  # this also leaves the copy as it was
    runs = (assembly.files, elsewhere, again)
    if names := sorted(path for path in written if _depends_on_place(*(run.get(path) for run in runs))):
        named = ", ".join(os.path.relpath(name, assembly.module) for name in names[:5])
        detail = f"{named} comes out differently in a private copy. A hook computes it from an absolute path."
        raise Refused("This unit can be planned only in its own folder", detail, _WRITE_ANOTHER_WAY)
    if assembly.working.exists():  # then Terragrunt's own run would start from what the last one left
        later = assembler.files_again(assembly, keep_cache=True)
        if grown := sorted(path for path in written if assembly.files.get(path) == again.get(path) != later.get(path)):
            detail = f"A hook changes {os.path.relpath(grown[0], assembly.module)} further each time that it runs."
            raise Refused("This unit has no one plan", detail, "Have the hook write the file whole.")


def _left_in_cache(assembler: Assembler, assembly: Assembly) -> dict[str, Path]:
    """What earlier runs left in the user's working folder and Terragrunt will not remove, by its place in the plan."""
    if assembler.stack.sandbox or assembler.stack.portable or CACHE not in assembly.working.parts:
        return {}
    tree = Layered(assembler.tree, assembly.files)
    found = {join(assembly.module, name): file for name, file in working_files(assembly.working)}
    lists = (file.read_bytes() for file in found.values() if file.name in manifests.NAMES)
    copied = {path for content in lists for path in manifests.listed_in(content)}
    own = (*manifests.NAMES, lockfile.FILE)
    return {
        path: file
        for path, file in found.items()
        if not (file in copied or file.name in own or is_state(path) or tree.exists(path))
    }


def _insist_on_none_read(left_over: dict[str, Path], index: Index, computed: Indirect) -> None:
    """Refuse a left-over file that Terragrunt's own plan would load or list. What planning writes is none."""
    written, listing = inputs(index).written, Indirect(computed.paths, set(), computed.listed)
    loaded = {path for path in left_over if join(path, "..") == index.folder and path.endswith(LOADED)}
    read = (
        path
        for path in loaded | _read_by_plan(index, listing, left_over)
        if not any(is_within(path, at) for at in written)
    )
    if files := sorted(str(left_over[path]) for path in read):
        detail = f"An earlier run left {files[0]}. Terragrunt would plan with it here, and a fresh checkout would not."
        raise Refused(
            "Terragrunt's cache has a left-over file", detail, f"Delete it:\n{shlex.join(['rm', *files[:50]])}"
        )


def _depends_on_place(first: bytes | None, elsewhere: bytes | None, again: bytes | None) -> bool:
    """What differs between any two runs, such as the time, does not count. The other words of such a text do."""
    if first == again:
        return first != elsewhere
    if first is None or elsewhere is None or again is None or b"\0" in first:
        return False
    one, other, last = (set(re.findall(rb"[A-Za-z0-9]{4,}", text)) for text in (first, elsewhere, again))
    return not one & last <= other


def _insist_on_none_left_behind(assembler: Assembler, assembly: Assembly, index: Index, computed: Indirect) -> None:
    """Refuse a file that a hook changed in the copy, where the plan is given its path in the user's folder."""
    scratch, root = assembler.scratch, assembler.stack.root
    may_read_inputs = computed.read or computed.listed or index.missing
    source = (file.content.decode(errors="replace") for file in (*index.files(), *index.values))
    texts = [*assembly.arguments, *(assembly.variables.values() if may_read_inputs else ()), *source]
    told = "\n".join(text for text in texts if str(root) in text)
    made = [path for path in (*scratch.made(), *scratch.deleted()) if "/__pycache__/" not in f"/{path}"]
    could_be_read = set(made) if index.missing else _read_by_plan(index, computed, made)
    for path in made:
        folders = PurePosixPath(path).parents if path in could_be_read else ()
        if any(_names(told, root, place) for place in (PurePosixPath(path), *folders)):
            content = Folder(scratch.root).read(path)
            if (content and content.replace(os.fsencode(f"{scratch.mirror}/"), b"/")) != assembler.tree.read(path):
                raise Refused(
                    "This unit can be planned only in its own folder",
                    f"{path} comes out differently in a private copy, where the unit's commands write or delete it. "
                    "The plan would read yours.",
                    "Write it into Terragrunt's working folder, or bring yours up to date with `terragrunt plan`.",
                )


def _names(text: str, root: Path, place: PurePosixPath) -> bool:
    """Whether the text holds this path of the repository whole, as it is or by way of `..`."""
    starts = (root / place, root)
    found = (path for start in starts for path in re.findall(rf"{re.escape(str(start))}[\w./-]*", text))
    return str(root / place) in map(os.path.normpath, found)


def _read_by_plan(index: Index, computed: Indirect, paths: Iterable[str]) -> set[str]:
    named = {*inputs(index).read, *computed.paths, *(file.name for file in (*index.files(), *index.values))}
    patterns = computed.read | computed.listed
    return {
        path
        for path in paths
        if any(is_within(path, place) for place in named) or any(fnmatchcase(path, pattern) for pattern in patterns)
    }


def _differences(one: dict[str, bytes | None], other: dict[str, bytes | None]) -> set[str]:
    return {path for path in one.keys() | other.keys() if one.get(path) != other.get(path)}
