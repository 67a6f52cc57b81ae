"""The files that a provisioner or a hook may load when it runs at the apply, which the approval must bind too."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from plangate.core.plan import Action, Plan
from plangate.hcl.changed_blocks import ChangedBlocks
from plangate.hcl.files.indirect import EVERYTHING
from plangate.hcl.index import Index
from plangate.hcl.modules import absolute
from plangate.hcl.roots import NOT_SEARCHED
from plangate.hcl.scripts.changed import SHELL_ENDINGS, Script, Scripts, script_names
from plangate.hcl.scripts.load import ENDINGS, UNKNOWN, Language, language_of
from plangate.hcl.syntax.blocks import Block
from plangate.hcl.values.evaluate import Evaluator
from plangate.repo.tree import Tree, is_outside, is_within, join

_OUTPUT_FILE = re.compile(r"""(?:(?<![-=<])>>?|\btee(?: -a)? )[ \t]*[^\s;&|<>()`]+(?=[\s;&|)]|$)""")
# An argument such as the `.` of `docker build .`, or `..` or `*.sql`. The `.` that starts a command loads a script.
_UNNAMED_PATH = re.compile(
    r"""(?<=[\w"'./*])(?<!then)(?<!else)(?<!\bdo)[ \t]+"""
    r"""["']?((?:\.\.?/)*(?:\.\.?/?|(?:\./)?\*[\w.*-]*))["']?(?![^\s;&|)])"""
)
_BUILDS_ITS_FOLDER = re.compile(
    r"(?m)(?:^|[;&|(]|=\S* )[ \t]*(?:npm|npx|yarn|pnpm|make|go|cargo|mvn|(?:\./)?gradlew?|dotnet|poetry|sam|hugo)(?!\S)"
)
_LOOKS_LIKE_A_PATH = re.compile(r" \*+\w*(?![.\w\"'])|from \.+ import")  # in a program
_CHANGE_OF_FOLDER = re.compile(r"\b(?:cd|pushd)[ \t]+([^;&|\n]+)")
_LISTS_A_FOLDER = re.compile(
    r"\b(?:walk|i?glob|rglob|listdir|scandir|iterdir|make_archive|copytree|readdir(?:Sync)?)\("
)
_YAML = (".yml", ".yaml")
_PARSED = ("shell", "python")  # a script in another language is only searched, so it may load more
_LOADS_UNSEEN = (*_YAML, ".jar", "Dockerfile")  # these load more, as a playbook does its roles


class Loaded(Struct):
    """The files and folders that commands may load. Paths are inside the repository."""

    files: set[str] = set()
    folders: set[str] = set()  # in which any file counts, a new one too
    read: set[str] = set()  # patterns of more files that count
    listed: set[str] = set()  # the same, where a new file counts too

    def add(
        self, tree: Tree, paths: Iterable[str], folders: list[str], commands: list[Script], working: list[str]
    ) -> None:
        """Add what these scripts and commands load. They start in a `working` folder, and names may start in any."""
        scripts, paths = _Inputs(tree, tree), list(paths)
        commands = list(map(_without_outputs, commands))
        files = {*filter(scripts.is_script, paths), *scripts.loaded(paths, folders, commands)}
        self.files.update(path for path in files if "__pycache__" not in path.split("/"))
        self.folders.update(path for path in scripts.named_folders if not any(is_within(at, path) for at in folders))
        if any(path.endswith(_LOADS_UNSEEN) or (tree.read(path) or b"").startswith(b"\x7fELF") for path in files):
            self.read.add(EVERYTHING)
        self.listed.update(join(path, "..", f"*{end}") for path in files if path.endswith(_YAML) for end in _YAML)
        present = set(map(posixpath.basename, files))
        for script in (*commands, *map(scripts.script, filter(scripts.is_script, files))):
            self.listed.update(f"*{name}" for name in script_names(script.text) - present)
            language = language_of(script.name, script.text)
            if script.is_run:
                self._add_taken_whole(script.text, language, working)
            if language not in _PARSED:
                self.read.add(EVERYTHING)
                self.listed.update(f"*{ending}" for ending in ENDINGS[language])
            for load in script.unsettled_loads():
                self.read.add(EVERYTHING)
                pattern, endings = load.pattern.replace("*/", "*"), ENDINGS.get(load.language, SHELL_ENDINGS)
                self.listed.update([pattern] if pattern != EVERYTHING else (f"*{ending}" for ending in endings))

    def _add_taken_whole(self, text: str, language: Language, working: list[str]) -> None:
        """Add the folders that a script hands on or lists without naming them, as `.`, `..` and `*` do."""
        if language != "shell":
            self.folders.update(working if _LISTS_A_FOLDER.search(text) else ())
            text = _LOOKS_LIKE_A_PATH.sub(" ", text)
        taken = set(_UNNAMED_PATH.findall(_CHANGE_OF_FOLDER.sub("", text)))
        taken |= {"."} if _BUILDS_ITS_FOLDER.search(text) else set()
        places = set(working)
        for target in _CHANGE_OF_FOLDER.findall(text) if taken else ():
            is_computed = re.search(rf"[$`{UNKNOWN}]", target)
            places |= {"."} if is_computed else {join(place, target.strip("\"' \t")) for place in places}
        for path in (join(place, word) for place in places for word in taken):
            if not is_outside(path):
                (self.listed if "*" in path and not path.endswith("*") else self.folders).add(
                    join(path.removesuffix("*"))
                )


class _Inputs(Scripts):
    """Follows what scripts read, and neither what they write nor what installed packages load in turn."""

    def script(self, path: str) -> Script:
        return _without_outputs(super().script(path)) if NOT_SEARCHED.isdisjoint(path.split("/")) else Script(path, "")


def _without_outputs(script: Script) -> Script:
    """A log that several stacks write to must not make one's apply refuse the next."""
    is_shell = language_of(script.name, script.text) == "shell"
    return script._replace(text=_OUTPUT_FILE.sub("", script.text)) if is_shell else script


def loaded_by_provisioners(index: Index, plan: Plan, root: str) -> Loaded:
    """What the provisioners of this plan may load. `root` is the repository's absolute path."""
    loaded, source = Loaded(), ChangedBlocks(index, index)
    for module, block in _running(index, plan):
        paths, folders, commands = source.run_by(module, list(block.all_attributes()))
        commands = [command._replace(text=command.text.replace(f"{root}/", "./")) for command in commands]
        place = block.attributes.get("working_dir")
        working = Evaluator(index).value(module, place.expression, {}) if place else "."
        if not isinstance(working, str):
            loaded.read.add(EVERYTHING)
        inside = (
            join(posixpath.relpath(posixpath.join(root, index.folder, working), root))
            if isinstance(working, str)
            else "."
        )
        loaded.add(index.tree, paths, folders, commands, [inside])
    return loaded


def _running(index: Index, plan: Plan) -> Iterator[tuple[str, Block]]:
    """Each provisioner and action that the apply may run, with its module's address."""
    making = (Action.CREATE, Action.REPLACE, Action.CREATE_AND_FORGET)
    made = {change.block for change in plan.changes if change.action in making}
    destroyed = {change.block for change in plan.changes if change.destroys}
    for module, contents in index.modules.items():
        for block in contents.blocks:
            if block.kind == "action" and plan.invocations:
                yield module, block
            for provisioner in block.nested("provisioner"):
                when = provisioner.attributes.get("when")
                subjects = destroyed if when and "destroy" in when.text else made
                runs = bool(destroyed) if block.kind == "removed" else absolute(module, block.address) in subjects
                if runs and "local-exec" in provisioner.labels:
                    yield module, provisioner
