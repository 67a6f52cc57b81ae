"""What a unit's hooks and `run_cmd` calls run, and the files that they may load."""

import shlex
from collections.abc import Iterator

from plangate.engines.terragrunt import symbols
from plangate.engines.terragrunt.reading import HOOKS, SideEffect, UnitConfig
from plangate.engines.terragrunt.units import local_source, words
from plangate.hcl.files.indirect import EVERYTHING
from plangate.hcl.files.loaded_at_apply import Loaded
from plangate.hcl.scripts.changed import Script
from plangate.hcl.scripts.load import UNKNOWN
from plangate.repo.tree import is_within, join

RUNS = ("run_cmd", *HOOKS)
_GIVEN = ("terragrunt-read-config", "read-config", "init-from-module", "init", "plan", "apply")  # by plangate


def run_by(effect: SideEffect, reading: UnitConfig) -> tuple[set[str], set[str], list[Script]]:
    """The paths that a hook or a `run_cmd` may name, the folders in which it may run, and its commands."""
    source, tree = local_source(reading.folder, reading.settings.get("source")), reading.tree
    folders = {reading.folder, join(effect.file, ".."), *(source or ())}
    texts = {word for text in words(effect.value) for word in (text, *text.replace('"', " ").replace("'", " ").split())}
    folders |= {path for text in texts if (path := symbols.inside(reading.folder, text)) and tree.is_folder(path)}
    named = {path for folder in folders for text in texts if (path := symbols.inside(folder, text.rstrip(";")))}
    command = "\n".join(words(effect.value)).replace(symbols.ROOT, "")
    return named, folders, [Script("", command), *(Script("", line) for line in _command_lines(effect.value))]


def loaded_by_commands(reading: UnitConfig) -> Loaded:
    """What the unit's commands may load for a plan or an apply. Like any program of a stack's own, that is anything."""
    loaded = Loaded(read={EVERYTHING} if reading.doubts else set())  # a file that cannot be told may have a hook
    for effect in filter(_runs, reading.effects):
        named, folders, commands = run_by(effect, reading)
        loaded.add(
            reading.tree,
            named,
            sorted(folders),
            commands,
            sorted(folders - {join(effect.file, "..")} | {reading.folder}),
        )
        loaded.folders.update(folder for folder in folders if not is_within(reading.folder, folder))
        loaded.read.add(EVERYTHING)
    return loaded


def _runs(effect: SideEffect) -> bool:
    if effect.name not in HOOKS or not isinstance(effect.value, dict):
        return effect.name in RUNS
    commands = effect.value.get("commands")
    return not symbols.is_known(commands) or any(command in _GIVEN for command in words(commands))


def _command_lines(value: object) -> Iterator[str]:
    """Each list of words in a hook or a `run_cmd` as a line for a shell, with what is not known marked."""
    if isinstance(value, dict):
        yield from (line for item in value.values() for line in _command_lines(item))
    elif isinstance(value, list | tuple):
        if all(isinstance(word, str | symbols.Symbol) for word in value):
            texts = (word.replace(symbols.ROOT, ".") if isinstance(word, str) else UNKNOWN for word in value)
            yield shlex.join(text for text in texts if not text.startswith("--terragrunt-"))
        yield from (line for item in value for line in _command_lines(item))
