"""Warns of the var files that a plan did not load, since whoever passes one gets another plan."""

import posixpath

from plangate.core.settings import Settings
from plangate.engines.editor import Editor
from plangate.hcl.var_files import unloaded_var_files
from plangate.repo.tree import join
from plangate.stacks.declared import stacks_in
from plangate.views.phrases import some


def unloaded_note(editor: Editor, settings: Settings) -> str:
    """A line for the card, if there are var files that none of the folder's stacks loads."""
    stack = editor.stack
    if editor.only_dockerfiles or not (paths := unloaded_var_files(editor.index)):
        return ""
    others = stacks_in(stack.root, stack.folder, settings)
    loaded = {join(other.path, name) for other in others for name in other.var_files}
    if not (names := {path: posixpath.relpath(path, stack.path) for path in paths if path not in loaded}):
        return ""
    edited = [name for path, name in names.items() if path in editor.proposal]
    unplanned = f" So the edit of {some(edited)} was not planned or reviewed." if edited else ""
    return (
        f"Var files that are not loaded: {some(list(names.values()))}. Where one is passed, its values win over those "
        f"in this plan.{unplanned} To load one, add it to the stack's `var_files` in plangate.toml."
    )
