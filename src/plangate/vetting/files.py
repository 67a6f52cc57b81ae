"""Vets files as files: those that do not parse, links, overrides, and the others that Terraform loads."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import filterfalse, islice

from plangate.hcl.changed_blocks import ChangedBlocks
from plangate.hcl.files.paths import inputs
from plangate.hcl.files.sites import MAY_CALL
from plangate.hcl.modules import is_override
from plangate.hcl.syntax.blocks import Block, File
from plangate.hcl.syntax.grammar import MAX_DEPTH
from plangate.hcl.syntax.parse import parse
from plangate.hcl.syntax.scanner_check import disagreement
from plangate.repo.tree import Folder, join
from plangate.vetting.held import Held, hold

LOCK_FILE = ".terraform.lock.hcl"

_LABELS = dict.fromkeys(("resource", "data", "ephemeral", "action"), 2)
_LABELS |= dict.fromkeys(("variable", "output", "module", "provider", "check"), 1)
_LABELS |= dict.fromkeys(("terraform", "locals", "moved", "removed", "import"), 0)
_TEST_FILE = re.compile(r".*\.(tf|tofu)(test|query)\.(hcl|json)", re.DOTALL)
_CORRECT = "Correct that line."


def unreadable(change: ChangedBlocks) -> Iterator[Held]:
    """Hold changed source that plangate cannot be sure to read as Terraform does."""
    loaded = {file.name: file.content for file in (*change.before.files(), *change.before.values)}
    for file in (*change.after.files(), *change.after.values):
        if loaded.get(file.name) == file.content:
            continue
        yield from syntax(file)
        if file not in change.after.values:
            yield from (
                hold(attribute, f"`{attribute.name}` stands outside any block.", _CORRECT)
                for attribute in file.attributes.values()
            )
            yield from (held for block in file.blocks for held in _structure(block))
    if loaded != {file.name: file.content for file in (*change.after.files(), *change.after.values)}:
        # The change could feed a block that runs, in a file of the base that cannot be read.
        yield from (
            held for module in change.after.distinct() for file in module.files if file.error for held in syntax(file)
        )
    for module in change.after.distinct():
        blocks = [*module.blocks, *(data for check in module.of("check") for data in check.nested("data"))]
        names = [(block.address, block) for block in blocks if block.labels and block.kind != "provider"]
        written = [block for block in module.of("locals") if not is_override(block.file)]
        names += [(f"local.{name}", block) for block in written for name in block.attributes]
        counts = Counter(name for name, _ in names)
        for name, block in names:
            if counts[name] > 1 and not change.same_file(block.file):
                yield hold(block, f"{name} is declared more than once.", "Give each a name of its own.")


def syntax(file: File) -> Iterator[Held]:
    if file.error:
        yield Held(file.name, file.error_line, f"The file cannot be vetted: {file.error}.", _CORRECT)
        return
    if not file.is_json and (line := disagreement(file.legible)):
        remedy = "End each attribute on its own line, and put nothing after a heredoc's marker, not even a space."
        yield Held(file.name, line, "The file is not valid HCL, or can be read in two ways.", remedy)
    for attribute in file.all_attributes():
        if any(part.kind == "unreadable" for part in attribute.expression.walk()):
            reason = f"This is not valid HCL, or nests deeper than {MAX_DEPTH} levels."
            yield hold(attribute, reason, _CORRECT)


def _structure(block: Block) -> Iterator[Held]:
    if block.kind not in _LABELS:
        yield hold(block, f"`{block.kind}` is not a kind of block that plangate knows.")
    for checked in (block, *(block.nested("data") if block.kind == "check" else ())):
        named = all(re.fullmatch(r"[^\W\d][\w-]*", label) for label in checked.labels)
        if not named or len(checked.labels) != _LABELS.get(checked.kind, len(checked.labels)):
            yield hold(
                checked, f"This `{checked.kind}` block has the wrong labels.", "Use letters, digits, `_` and `-`."
            )
    for inner in block.walk():
        if inner.kind == "_":
            yield hold(inner, "A `_` block sets arguments out of sight.", "Set them in the block itself.")


def overrides(change: ChangedBlocks) -> Iterator[Held]:
    for name in {file.name for index in (change.before, change.after) for file in index.files()}:
        if is_override(name) and not change.same_file(name):
            yield Held(name, 1, "An override file rewrites other blocks.", "Edit those blocks themselves.")


def links(change: ChangedBlocks) -> Iterator[Held]:
    after, tree = change.after, change.after.tree
    folders = [module.folder for module in after.distinct() if not module.remote]
    paths = {join(folder, name) for folder in folders for name in tree.names(folder)}
    paths |= {*folders, *(file.name for file in after.values), *(found := inputs(after)).read, *found.written}
    for link in {link for path in paths for link in tree.follow(path)[1]}:
        yield from new_link(change, link)


def new_link(change: ChangedBlocks, path: str) -> Iterator[Held]:
    if change.before.tree.link(path) != change.after.tree.link(path):
        yield Held(path, 1, "A symbolic link can point anywhere.", "Use the file itself, or a copy.")


def others(change: ChangedBlocks, is_allowed: Callable[[str], bool]) -> Iterator[Held]:
    """What `init` and `validate` load besides the modules: each can bring in a provider or a module."""
    folder, tree = change.after.folder, change.after.tree
    for name in (LOCK_FILE, "terraform.tfstate"):
        if not change.same_file(path := join(folder, name)):
            earlier = set(providers_in(path, change.before.tree.read(path)))
            for source in set(providers_in(path, tree.read(path))) - earlier:
                if not source or not is_allowed(source):
                    reason = f"The file brings in {source or 'what cannot be read'}, which is not allowed."
                    yield Held(path, 1, reason, unrun="new" if source and name == LOCK_FILE else "")
    planted = list(tree.walk(join(folder, "terraform.d")))
    if isinstance(tree, Folder):  # on disk, `.terraform` is the user's own
        planted += [path for path in tree.overlay if ".terraform" in path.casefold().split("/")]
    else:
        planted += tree.walk(join(folder, ".terraform"))
    for path in islice(filterfalse(change.same_file, planted), 1):
        yield Held(path, 1, "Terraform loads programs and modules from this folder.", "Remove it from the change.")
    for place in (folder, join(folder, "tests")):
        for path in (join(place, name) for name in tree.names(place) if _TEST_FILE.fullmatch(name)):
            if not change.same_file(path) and (content := tree.read(path)) and not _is_plain_test(parse(path, content)):
                yield Held(path, 1, "`init` and `validate` load the modules, providers and files of a test or query.")


def _is_plain_test(file: File) -> bool:
    if file.is_json or ".tfquery." in file.name or next(syntax(file), None) or MAY_CALL.search(file.content):
        return False
    mocks = [block for block in file.nested("mock_provider") if "source" in block.attributes]
    return not mocks and not any(block.kind in ("module", "provider") for block in file.walk())


def providers_in(path: str, content: bytes | None) -> Iterator[str]:
    """The providers in a lock file or a state. What cannot be read gives an empty name."""
    if not content:
        return
    if path.endswith(LOCK_FILE):
        file = parse(path, content)
        yield from [""] if next(syntax(file), None) else ("/".join(block.labels) for block in file.blocks)
        return
    try:
        for resource in json.loads(content)["resources"]:
            yield resource["provider"].partition('provider["')[2].partition('"]')[0]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        yield ""
