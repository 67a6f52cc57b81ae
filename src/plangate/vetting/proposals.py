"""Facts about a proposal: what it touches, how it reads as a diff, and the source that plangate writes itself."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from plangate.core.address import is_among, without_keys
from plangate.core.errors import Refused
from plangate.core.plan import Action, Plan
from plangate.hcl.files.paths import inputs
from plangate.hcl.files.protected import is_private_by_content
from plangate.hcl.graph import addresses, dependents
from plangate.hcl.index import Index
from plangate.hcl.modules import Module, split
from plangate.hcl.reached_blocks import reached
from plangate.hcl.syntax.blocks import Block
from plangate.hcl.syntax.edits import remove_block, unified_diff
from plangate.hcl.var_files import unloaded_var_files
from plangate.secrets.masking import Masked, Secrets
from plangate.vetting.blocks import readable


def file_names(index: Index, written: Iterable[str]) -> list[str]:
    paths = {*(file.name for file in index.files()), *inputs(index).read, *written}
    paths |= {*(file.name for file in index.values), *unloaded_var_files(index)}
    plain = (path for path in paths if readable(path) and index.tree.exists(path) and not index.tree.is_folder(path))
    return sorted(posixpath.relpath(path, index.folder) for path in plain if not is_private_by_content(index, path))


def masked_diff(before: Mapping[str, bytes | None], after: Mapping[str, bytes | None], secrets: Secrets) -> Masked:
    # A secret of several lines has a sign before each in a diff, so its lines are secrets too.
    lines = Secrets(line.strip() for value in secrets.values() if "\n" in value for line in value.splitlines())
    paths = sorted({*before, *after}, key=lambda path: ("modules/" in path, path))  # the person's own lines first
    patch = "".join(unified_diff({path: before.get(path)}, {path: after.get(path)}) for path in paths)
    return lines.scrub(secrets.scrub(patch))


def touched(original: Index, proposed: Index, skipping: Collection[str] = ()) -> set[str]:
    """The blocks that were added, edited or removed, but for those in downloaded modules and the files to skip."""

    def words(block: Block | None) -> list[str]:
        return block.text.split() if block else []

    def is_skipped(file: str) -> bool:
        return file in skipping or file.startswith("/")

    def differs(address: str) -> bool:
        old, new = original.find(address), proposed.find(address)
        return old is not new and words(old) != words(new) and not (new and is_skipped(new.file))

    return set(filter(differs, {*addresses(original), *addresses(proposed)}))


def untouched(original: Index, proposed: Index, files: Collection[str], plan: Plan) -> list[str]:
    """The addresses of the planned changes that the edited files do not account for."""
    changes = [change for change in plan.changes if change.does_something]
    changing: dict[str, set[str]] = defaultdict(set)
    for change in changes:
        old, new = change.before or {}, change.after or {}
        differing = (
            name for name in {*old, *new} if change.action is not Action.UPDATE or old.get(name) != new.get(name)
        )
        changing[without_keys(change.address)].update(differing)
    own = reached(original, proposed, files, changing)
    return [change.address for change in changes if not is_among(change.address, own)]


def without(index: Index, address: str) -> dict[str, str | None]:
    """The files that change when a block goes, with the outputs and the `import` and `moved` blocks about only it."""
    block = index.find(address)
    prefix, inner = split(address)
    if block is None or block.kind not in ("resource", "module", "data") or index.modules[prefix].remote:
        raise Refused("No such resource", f"The source has no block {address}.", "Give a resource or a module call.")
    if address != without_keys(address):
        raise Refused("That is one instance of several", f"{address} has no block.", "Edit its count or for_each.")
    module = index.modules[prefix]

    def is_about(other: Block) -> bool:
        attribute = other.attributes.get("value" if other.kind == "output" else "to")
        references = attribute.references if attribute and other.kind in ("output", "import", "moved") else ()
        return bool(references) and all(f"{reference}.".startswith(f"{inner}.") for reference in references)

    return _removed(module, [block, *filter(is_about, module.blocks)])


def emptied(index: Index) -> dict[str, str | None]:
    """The files that change when all that the root manages goes, with whatever there reads it."""
    root = index.root
    managed = [block for block in root.blocks if block.kind in ("resource", "module")]
    reading = {address for block in managed for address in dependents(index, block.address)}
    going = [block for block in root.blocks if block.kind in ("resource", "module", "import", "moved", "check")]
    going += [block for name, block in root.named.items() if name in reading and block.kind in ("output", "data")]
    going += [block for block in root.of("locals") if reading & {f"local.{name}" for name in block.attributes}]
    return _removed(root, [block for block in root.blocks if block in going])


def _removed(module: Module, blocks: list[Block]) -> dict[str, str | None]:
    texts: dict[str, str] = {}
    for block in sorted(blocks, key=lambda item: -item.start):
        texts[block.file] = remove_block(texts.get(block.file, block.source.text), block)
    others_remain = len(module.files) > len(texts)
    return {path: None if others_remain and not text.strip("\ufeff \r\n") else text for path, text in texts.items()}
