"""Finds the stack that a command is about."""

import os
import re
from pathlib import Path

from plangate.changes.errors import InputError
from plangate.changes.settings import FILE, Settings, StackSettings, find_root, load_settings
from plangate.changes.stack import Stack
from plangate.source.index import SUFFIXES


def locate(
    folder: Path, *, sandbox: bool = False, name: str = "", settings: Settings | None = None
) -> tuple[Stack, Settings]:
    """`settings` replace the working tree's, where those must come from a base commit."""
    folder = folder.resolve()
    if not folder.is_dir():
        raise InputError("No such folder", f"{folder} is not a folder.", "Name the folder of a root module.")
    home = find_root(folder)
    settings = settings or load_settings(home)
    declared = _declared(home, folder, name, settings)
    folder = (home / declared.path).resolve() if name and not _covers(home, declared, folder) else folder
    stack = Stack(
        root=home if (home / ".git").exists() else _extent(home, folder),
        home=home,
        folder=folder,
        name=declared.name,
        workspace=_workspace(folder, declared),
        var_files=declared.var_files,
        backend_config=declared.backend_config,
        profile=declared.profile,
        account=declared.account,
        production=declared.production,
        sandbox=sandbox,
    )
    return stack, settings


def has_source(folder: Path) -> bool:
    return any(entry.name.endswith(SUFFIXES) for entry in folder.iterdir())


def insist_on_source(stack: Stack) -> None:
    if not has_source(stack.folder):
        detail = f"{stack.folder} holds no .tf files."
        raise InputError("There is no Terraform here", detail, 'Name a root module, or start one: plangate ask "..."')


def _covers(home: Path, declared: StackSettings, folder: Path) -> bool:
    path = os.path.normpath(declared.path)
    return folder in ([home] if path == "." else home.glob(path))


def _declared(home: Path, folder: Path, name: str, settings: Settings) -> StackSettings:
    fitting = [each for each in settings.stacks if (each.name == name if name else _covers(home, each, folder))]
    if len(fitting) > 1 or (name and not fitting):
        names = ", ".join(each.name for each in fitting or settings.stacks if each.name) or "none"
        detail = f"{FILE} declares no stack {name!r}." if name else f"{FILE} declares several in {folder}."
        raise InputError("Which stack is meant?", detail, f"Choose with --stack NAME. The names: {names}.")
    return fitting[0] if fitting else StackSettings()


def _workspace(folder: Path, declared: StackSettings) -> str:
    asked, selected = os.environ.get("TF_WORKSPACE", ""), folder / ".terraform" / "environment"
    if asked and declared.workspace not in ("", asked):
        detail = f"TF_WORKSPACE is {asked}, and {FILE} says {declared.workspace}."
        raise InputError("Two workspaces are named", detail, "Unset TF_WORKSPACE, or choose another stack.")
    workspace = declared.workspace or asked or (selected.read_text().strip() if selected.exists() else "") or "default"
    if not re.fullmatch(r"\w[\w.~$&+=:@-]*", workspace):
        raise InputError("That is not a workspace's name", repr(workspace), "Use letters, digits, - and _.")
    return workspace


def _extent(home: Path, folder: Path) -> Path:
    """With no repository to go by, the root is the folder that holds every `../` path in the source."""
    folders, seen = [folder], {home, folder}
    for each in folders:
        for file in (entry for entry in each.iterdir() if entry.name.endswith(SUFFIXES) and entry.is_file()):
            for path in re.findall(rb'"(?:\$\{path\.\w+\}/)?(\.\.?/[^"$\0]{0,300})', file.read_bytes()):
                place = Path(os.path.normpath(each / os.fsdecode(path)))
                if place not in seen and os.path.exists(place):  # noqa: PTH110
                    seen.add(place if place.is_dir() else place.parent)
                    folders += [place] * place.is_dir()
    return Path(os.path.commonpath(seen))
