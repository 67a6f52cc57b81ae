"""Finds the var files that lie with a stack, whether or not it loads them."""

import posixpath

from plangate.hcl.modules import ModuleTree, source_names
from plangate.repo.private_files import is_private_folder, is_var_file, readable
from plangate.repo.tree import join

VAR_SUFFIXES = (".tfvars", ".tfvars.json")


def nearby_var_files(index: ModuleTree) -> list[str]:
    """Those in the stack's folder and one level below it, copies and examples included."""
    tree = index.tree
    inside = [join(index.folder, name) for name in tree.names(index.folder)]
    inside += [join(path, name) for path in inside if not is_private_folder(path) for name in tree.visible_names(path)]
    return [path for path in inside if is_var_file(path)]


def unloaded_var_files(index: ModuleTree) -> list[str]:
    """Those that `-var-file` could give the stack, and that nothing does. Another module's own are not among them."""
    loaded = {file.name for file in index.values}

    def is_the_stacks(path: str) -> bool:
        folder = join(path, "..")
        return folder == index.folder or not source_names(index.tree.names(folder), "tofu")

    named = (path for path in nearby_var_files(index) if path.endswith(VAR_SUFFIXES) and path not in loaded)
    return sorted(filter(is_the_stacks, named))


def is_named_for_secrets(path: str) -> bool:
    """Whether a part of the file's name says so, as in `secrets.prod.tfvars` or `db-passwords.auto.tfvars`."""
    stem = posixpath.basename(path).casefold().partition(".tfvars")[0].removesuffix(".auto")
    return not all(map(readable, filter(None, [stem, *stem.split(".")])))


def gives_values(index: ModuleTree, path: str) -> bool:
    """Whether the file is a var file by its name, or because the stack's settings say so."""
    return is_var_file(path) or path in (join(index.folder, name) for name in index.var_files)
