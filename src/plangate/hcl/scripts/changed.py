"""Finds the changed file that a script may load, however many files lie between them.

Nothing is run, so it is not known which folder a name starts from. Each name is tried in every folder that it could
start from: the script's own, those in which it may run, those above them, and those that it names. A path that
a script does not settle, as one from the environment, stands for every file in the repository that could fit.
"""

import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import product
from typing import NamedTuple

from plangate.core.errors import ProgramError
from plangate.hcl.files.paths import package_folder
from plangate.hcl.modules import SUFFIXES
from plangate.hcl.scripts.load import UNKNOWN, Load
from plangate.hcl.scripts.scan import unsettled_loads
from plangate.repo.git import git
from plangate.repo.private_files import is_private_folder
from plangate.repo.tree import Folder, NotCheckedOut, NotListable, Tree, is_outside, join
from plangate.repo.work_tree import ignored

_JAVASCRIPT = (".js", ".mjs", ".cjs", ".ts")
SHELL_ENDINGS = (".sh", ".bash", ".zsh", ".ksh", ".inc", ".conf", ".env", "rc")
_SCRIPTS = (".py", *SHELL_ENDINGS, ".rb", ".ps1", ".psm1", ".pl", ".pm", ".php", ".go", ".mk", *_JAVASCRIPT)
# What a program loads from a folder without being given its name.
_LOADED_UNASKED = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "npm|npx|yarn|pnpm": ("package.json",),
    "node": ("index.js",),
    "python[\\d.]*": ("__main__.py",),
    "go": ("*.go", "go.mod"),
}
_COMMAND_START = r"""(?m)(?:^|[;&|("'`]|\b(?:exec|then|do|env) )[ \t@]*"""
_NOT_LOADED = (*SUFFIXES, ".tfvars", ".tfvars.json", ".hcl", ".md")  # vetted as source, or prose
_COMMENT = re.compile(r"^[ \t]*(?:#(?!!)|//).*", re.MULTILINE)
_PLACEHOLDER = re.compile(rf"\$?\{{\w*\}}|\$\w+|%s|{UNKNOWN}")
_WORD = re.compile(r"[\w.@+*/-]+")
_QUOTED = re.compile(r"""(?=["']([\w.@+/-]+ [\w.@+/ -]+)["'])""")  # a path with a space in it
_PYTHON_IMPORT = re.compile(
    r"""(?:\bfrom[ \t]+([\w.]+)[ \t]+)?\bimport\b[ \t]*(\([^)]*\)|(?:[\w., \t*]|\\\r?\n)+)
    | (?:(?<![\w-])-m|\bimport_module|\b__import__|\brun_module)[\s"',(]+([\w.]+)""",
    re.VERBOSE,
)
_OTHER_IMPORT = re.compile(r"""\b(?:require|require_relative|from|import|load)[\s(]*["']([^"'\n]+)["']""")
_COMPUTED_LOAD = re.compile(
    rf"""{_COMMAND_START}(?:source|\.|bash|sh)[ \t]+\S*\$\{{?\w+\}}?"?(?![^\s;])"""
    r"""|\b(?:import_module|__import__|require)\(\s*(?!["'])"""
)
_COMPILED = (".pyc", ".so")
_IMPORTED_AS = (*_JAVASCRIPT, ".json", ".rb", "/index.js", "/index.ts", "/package.json")


class Script(NamedTuple):
    """The text of a script. One that is not a file of the repository has a name only for the sake of its ending."""

    name: str
    text: str
    is_run: bool = True  # else it is only words that may name files

    def unsettled_loads(self) -> set[Load]:
        return set(unsettled_loads(self.name, self.text, _imported(self.text)) if self.is_run else ())


class Scripts:
    """Compares what scripts load in two versions of a repository. `written` are files that planning itself makes."""

    def __init__(self, before: Tree, after: Tree, written: Iterable[str] = ()) -> None:
        self._before, self._after, self._written = before, after, set(written)
        self._listings: dict[str, set[str]] = {}
        self.named_folders: set[str] = set()  # by the scripts that have been read so far

    def changed(self, paths: Iterable[str], folders: Iterable[str]) -> str:
        """A changed file that these scripts name or import, at any depth, when run in one of the folders."""
        return next(filter(self._is_changed, self.loaded(paths, folders)), "")

    def changed_by_running(self, paths: Iterable[str], folders: Iterable[str], commands: list[Script]) -> str:
        """Like `changed`, but with commands too, and whatever could be loaded by a path that is not settled."""
        paths, folders = list(filter(self.is_script, paths)), list(folders)
        named = list(self.loaded(paths, folders, commands))
        if found := next(filter(self._is_changed, named), ""):
            return found
        seen, tried = {*paths, *named}, set[Load]()
        pending = [*commands, *map(self.script, filter(self.is_script, sorted(seen)))]
        for script in pending:
            loads = script.unsettled_loads()
            possible = {path for load in loads - tried for path in self._fitting(load)} - seen
            tried |= loads
            # The data that a script reads counts only where the script is known to run.
            possible |= set(filter(self.is_script, self.loaded(possible, folders))) - seen
            seen |= possible
            if found := next(filter(self._is_changed, sorted(possible)), ""):
                return f"{found}, which a script may load by a computed path,"
            pending += map(self.script, filter(self.is_script, sorted(possible)))
        return ""

    def loaded(self, paths: Iterable[str], folders: Iterable[str], commands: Iterable[Script] = ()) -> Iterator[str]:
        """The files that these scripts and commands name or import, at any depth. A changed one is not read."""
        starts = {above for folder in folders for above in _upwards(folder)}
        seen = set(filter(self.is_script, paths))
        pending = [(path, self.script(path).text, starts) for path in sorted(seen)]
        pending += [("", command.text, starts) for command in commands]
        for script, text, inherited in pending:
            real = self._after.follow(script)[0] or script
            own = {above for path in (script, real) for above in _upwards(join(path, ".."))} if script else set()
            named, searched = self._named(_COMMENT.sub("", text), inherited | own)
            for path in sorted({*named, *self._shadows(script)} - seen):
                seen.add(path)
                yield path
                if self.is_script(path) and self._before.read(path) == self._after.read(path):
                    pending.append((path, self.script(path).text, searched))

    def script(self, path: str) -> Script:
        """A script as the base has it. What the base lacks is installed, or else held."""
        return Script(path, (self._before.read(path) or b"").decode(errors="replace"))

    def _is_changed(self, path: str) -> bool:
        return self._before.read(path) != self._after.read(path) and not self._is_installed(path)

    def _fitting(self, load: Load) -> Iterator[str]:
        for path in filter(load.fits_name, self._all_files):
            content = self._after.read(path) or self._before.read(path)
            if content is not None and load.fits_content(path, content):
                yield path

    @cached_property
    def _all_files(self) -> list[str]:
        """The files of either version that a script could load, less what git ignores."""
        tree, files, level = self._after, list[str](), ["."]
        while level:
            paths = {join(folder, name) for folder in level for name in self._names(folder)}
            paths = {path for path in paths if not is_private_folder(path) and path not in self._written}
            if isinstance(tree, Folder):
                new = (path for path in paths if not self._before.exists(path))
                paths -= ignored(tree.root, new) - {above for path in tree.overlay for above in _upwards(path)}
            folders = {path for path in paths if tree.is_folder(path) or self._before.is_folder(path)}
            files += (path for path in paths if not (path.endswith(_NOT_LOADED) or tree.is_folder(path)))
            absent = {path for path in folders if self._before.is_submodule(path) and not tree.visible_names(path)}
            level = [folder for folder in folders - absent if not tree.is_link(folder)]
        return files

    def _named(self, text: str, starts: set[str]) -> tuple[set[str], set[str]]:
        """The files that a text names, and the folders in which they were looked for."""
        words = set(_words(text))
        folders, plain = list(starts), _by_first_part(word for word in words if "*" not in word)
        named_folders = set[str]()
        for folder in folders:  # a path may be put together from several words
            found = {path for word in self._worth_trying(folder, plain) for path in self._matches(folder, word)}
            named_folders.update(filter(self._after.is_folder, found))
            folders += sorted(named_folders.difference(folders))
        self.named_folders |= named_folders
        names = words | set(_imported(text))
        for program, files in _LOADED_UNASKED.items():
            names.update(files if re.search(rf"""{_COMMAND_START}(?:{program})(?![^\s"'])""", text) else ())
        grouped = _by_first_part(names)
        tries = [(folder, name) for folder in folders for name in self._worth_trying(folder, grouped)]
        if _COMPUTED_LOAD.search(text):
            tries += product(named_folders - starts, ["*"])
        files_named = {
            path
            for folder, name in tries
            for path in self._matches(folder, name)
            if not (path.endswith(_NOT_LOADED) or path in self._written or self._after.is_folder(path))
            and ("*" not in name or self.is_script(path) or path.endswith(_COMPILED))
        }
        return files_named, set(folders)

    def _worth_trying(self, folder: str, by_first_part: dict[str, list[str]]) -> list[str]:
        """The names that could start in this folder. Most of a script's words name nothing."""
        firsts = by_first_part.keys() & self._names(folder)
        return [name for first in ("", *firsts) for name in by_first_part.get(first, ())]

    def _matches(self, folder: str, name: str) -> list[str]:
        """What a relative path or a pattern names in either version."""
        paths = [folder]
        for part in name.split("/"):
            if "*" in part:
                paths = [join(path, item) for path in paths for item in self._names(path) if fnmatchcase(item, part)]
            else:
                paths = [join(path, part) for path in paths if part in ("", ".", "..") or part in self._names(path)]
            if not (paths := [path for path in paths if not (is_outside(path) or is_private_folder(path))]):
                break
        return paths

    def _names(self, folder: str) -> set[str]:
        if folder not in self._listings:
            names = self._listings[folder] = set()
            for tree in (self._before, self._after):
                with suppress(NotCheckedOut, NotListable):  # then a script cannot load from it either
                    real = tree.follow(folder)[0]
                    names.update(tree.names(real) if real and tree.is_folder(real) else ())
        return self._listings[folder]

    def _shadows(self, script: str) -> Iterator[str]:
        """The files beside a Python script that would be loaded in place of its standard library."""
        folder = join(script, "..")
        if script.endswith(".py") and "__init__.py" not in self._names(folder):
            for name in self._names(folder):
                if name.removesuffix(".py") in sys.stdlib_module_names:
                    yield join(folder, name if name.endswith(".py") else f"{name}/__init__.py")

    def is_script(self, path: str) -> bool:
        """Whether a file could be run. One without an ending counts, since a shell may load it."""
        name = posixpath.basename(path)
        content = self._after.read(path) or self._before.read(path) or b""
        is_code = name.endswith(_SCRIPTS) or name == "package.json" or "." not in name or content.startswith(b"#!")
        return is_code and bool(content) and b"\0" not in content[:1000]

    def is_left_over(self, path: str) -> bool:
        """Whether git ignores the file, as it does a build's output, by rules that the change did not bring."""
        rules = (join(folder, ".gitignore") for folder in _upwards(join(path, "..")))
        return all(self._before.read(file) == self._after.read(file) for file in rules) and self._is_installed(path)

    def _is_installed(self, path: str) -> bool:
        """Whether git ignores the file, which is then no part of a change: a virtual environment, or an output."""
        tree = self._after
        if not isinstance(tree, Folder) or path in tree.overlay or self._before.exists(path):
            return False
        if "/__pycache__/" in f"/{path}":  # running the script makes these, whether or not they are ignored
            with suppress(ProgramError):
                return not git(tree.root, "ls-files", "--", f":(literal){path}")
        return bool(ignored(tree.root, [path]))


def downloaded_scripts(module_folder: str, commands: list[Script]) -> list[Script]:
    """The scripts of its own that an installed module's commands load. They run in the stack's folder."""
    package = Folder(package_folder(module_folder))
    scripts = Scripts(package, package)
    loaded = scripts.loaded((), [posixpath.relpath(module_folder, package.root)], commands)
    return [scripts.script(path) for path in loaded if scripts.is_script(path)]


def script_names(text: str) -> set[str]:
    """The last names of the scripts that a text names in full, whether or not they exist."""
    names = map(posixpath.basename, _words(_COMMENT.sub("", text)))
    return {name for name in names if name.endswith(_SCRIPTS) and "." in name and "*" not in name}


def _by_first_part(names: Iterable[str]) -> dict[str, list[str]]:
    """Groups paths by their first part. Those that could start in any folder are under the empty text."""
    groups: dict[str, list[str]] = {}
    for name in names:
        first = name.partition("/")[0]
        groups.setdefault("" if "*" in first or first in (".", "..") else first, []).append(name)
    return groups


def _upwards(folder: str) -> Iterator[str]:
    while folder != "." and not is_outside(folder):
        yield folder
        folder = join(folder, "..")
    yield "."


def _words(text: str) -> Iterator[str]:
    """What may be a path. A start that is computed is left off, and any other computed part becomes `*`."""
    yield from _QUOTED.findall(text)
    text = _PLACEHOLDER.sub("*", text).replace('*"', "*").replace('/"*', "/*")
    # Backslashes are separators in PowerShell, and escapes elsewhere.
    for word in {*_WORD.findall(text), *_WORD.findall(text.replace("\\", "/"))}:
        path = re.sub(r"^[-@]?(?:\**/)+|^[-@]", "", word)
        if re.search(r"\w", path):
            yield from {path, path.lstrip("*") if "/" in path else path, posixpath.dirname(path) or path}


def _imported(text: str) -> Iterator[str]:
    """The files that the imports in a text may stand for."""
    for package, names, module in _PYTHON_IMPORT.findall(text):
        for name in [module] if module else [package, *(f"{package}.{n}" for n in re.findall(r"[\w.]+", names))]:
            parts = [part for part in name.split(".") if part]
            for path in ("/".join(parts[:length]) for length in range(1, len(parts) + 1)):
                yield from (f"{path}.py", f"{path}/__init__.py", *([f"{path}/__main__.py"] if module else ()))
                folder, stem = posixpath.split(path)
                yield from (f"{path}.so", f"{path}.*.so", join(folder, "__pycache__", f"{stem}.*.pyc"))
    for name in _OTHER_IMPORT.findall(text):
        yield from (start + name + ending for start in ("", "node_modules/") for ending in _IMPORTED_AS)
