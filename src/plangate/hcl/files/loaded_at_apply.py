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
from plangate.hcl.scripts.load import ENDINGS, language_of
from plangate.hcl.syntax.blocks import Block
from plangate.hcl.values.evaluate import Evaluator
from plangate.repo.tree import Tree, is_within, join

_OUTPUT_FILE = re.compile(r"""(?:(?<![-=<])>>?|\btee(?: -a)? )[ \t]*[^\s;&|<>()`]+(?=[\s;&|)]|$)""")
_GIVES_OWN_FOLDER = re.compile(r"""(?<=[\w"'])(?<!then)(?<!else)(?<!\bdo)[ \t]+\./?(?![^\s;&|)])""")  # `docker build .`
_PARSED = ("shell", "python")  # a script in another language is only searched, so it may load more
_LOADS_UNSEEN = (".yml", ".yaml", ".jar", "Dockerfile")  # these load more, as a playbook does its roles


class Loaded(Struct):
    """The files and folders that commands may load. Paths are inside the repository."""

    files: set[str] = set()
    folders: set[str] = set()  # in which any file counts, a new one too
    read: set[str] = set()  # patterns of more files that count
    listed: set[str] = set()  # the same, where a new file counts too

    def add(self, tree: Tree, paths: Iterable[str], folders: list[str], commands: list[Script]) -> None:
        """Add what these scripts and commands load, when they run in one of the folders."""
        scripts, paths = _Inputs(tree, tree), list(paths)
        commands = list(map(_without_outputs, commands))
        files = {*filter(scripts.is_script, paths), *scripts.loaded(paths, folders, commands)}
        self.files.update(path for path in files if "__pycache__" not in path.split("/"))
        self.folders.update(path for path in scripts.named_folders if not any(is_within(at, path) for at in folders))
        for path in files:
            if path.endswith(_LOADS_UNSEEN) or (tree.read(path) or b"").startswith(b"\x7fELF"):
                self._add_whole([join(path, "..")])
        present = set(map(posixpath.basename, files))
        for script in (*commands, *map(scripts.script, filter(scripts.is_script, files))):
            self.listed.update(f"*{name}" for name in script_names(script.text) - present)
            if script.is_run and _GIVES_OWN_FOLDER.search(script.text):
                self._add_whole(folders)
            if (language := language_of(script.name, script.text)) not in _PARSED:
                self.read.add(EVERYTHING)
                self.listed.update(f"*{ending}" for ending in ENDINGS[language])
            for load in script.unsettled_loads():
                self.read.add(EVERYTHING)
                pattern, endings = load.pattern.replace("*/", "*"), ENDINGS.get(load.language, SHELL_ENDINGS)
                self.listed.update([pattern] if pattern != EVERYTHING else (f"*{ending}" for ending in endings))

    def _add_whole(self, folders: list[str]) -> None:
        """A program that is given a folder may take any file in it, a new one too, and follow links out of it."""
        self.read.add(EVERYTHING)
        self.folders.update(folders)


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
        loaded.add(index.tree, paths, folders, commands)
        place = block.attributes.get("working_dir")
        if place and not isinstance(Evaluator(index).value(module, place.expression, {}), str):
            loaded.read.add(EVERYTHING)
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
