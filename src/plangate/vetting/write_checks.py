"""What a proposal may not do to the user's source."""

from collections.abc import Collection
from pathlib import PurePosixPath

from plangate.core.address import is_among, without_keys
from plangate.core.errors import Refused
from plangate.hcl.files.paths import inputs
from plangate.hcl.files.protected import is_private_by_content
from plangate.hcl.index import Index
from plangate.hcl.modules import SUFFIXES, absolute
from plangate.hcl.syntax.blocks import Block
from plangate.hcl.syntax.parse import parse
from plangate.hcl.var_files import VAR_SUFFIXES, gives_values, unloaded_var_files
from plangate.hcl.versions import loosens
from plangate.repo.dockerfiles import is_dockerfile
from plangate.repo.tree import is_outside, is_within, join
from plangate.vetting.blocks import Held, readable
from plangate.vetting.held import ASK

# Besides source: a function's code, and what templates and policies are kept in.
PAYLOADS = (".py", ".js", ".mjs", ".json", ".yaml", ".yml", ".tpl", ".tftpl", ".sh", ".html", ".css", ".txt")
BY_HAND = "Do without it, or say that a person has to make this edit by hand."


def reachable(index: Index, name: str) -> str:
    """The path from the repository's root, for a name that a model may read."""
    path = join(index.folder, name)
    folders = [module.folder for module in index.distinct() if not module.remote]
    inside = is_within(path, index.folder) or str(PurePosixPath(path).parent) in folders or uses(index, path)
    inside = inside or any(file.name == path for file in index.values)
    return insist_on_readable(index, name, path if inside else "..")


def insist_on_readable(index: Index, name: str, path: str) -> str:
    """Gives the path back, unless it is private or outside the repository."""
    if is_outside(path) or not name.isprintable() or "\\" in name or len(name) > 200:
        raise Refused(
            "That path is outside the stack", f"{name!r} is not in its folder or its modules.", "Use one that is."
        )
    real = index.tree.follow(path)[0]
    if real is None or not readable(path) or not readable(real) or is_private_by_content(index, real):
        raise Refused("That file is private", f"{name} may hold state or credentials.", "Work from the source instead.")
    return path


def insist_on_known_secrets(index: Index, path: str) -> None:
    """Refuse to read a file unless the source tells which of its values to hide."""
    real = index.tree.follow(path)[0] or path
    if not uses(index, real) and any(is_within(real, written) for written in inputs(index).written):
        detail = f"Terraform writes {path}, so it may hold secrets from the state."
        raise Refused("That file is private", detail, "Work from the source instead.")
    if gives_values(index, path):
        files = (parse(path, index.tree.read(path) or b""), *index.files())
        for file in (file for file in files if file.error):
            detail = f"Its secrets cannot be told from the rest. {file.name}:{file.error_line}: {file.error}."
            raise Refused("That var file is not read", detail, "Correct that line first.")


def writable(index: Index, original: Index, name: str, *, trusted: bool) -> str:
    path = reachable(index, name)
    hidden = any(part.startswith(".") and part != ".." for part in PurePosixPath(name).parts)
    image = is_dockerfile(path)
    values = path.endswith(VAR_SUFFIXES) or any(file.name == path for file in index.values)
    if hidden or not (values or trusted or image or path.endswith((*SUFFIXES, *PAYLOADS))):
        raise Refused(
            "That kind of file is not written",
            f"{name} is not source.",
            "Write a .tf file, a var file, a file that the source reads, or a Dockerfile.",
        )
    if original.tree.follow(path)[1] or index.tree.is_folder(path) or any(map(index.tree.read, _above(path))):
        raise Refused(
            "That path is not a plain file", f"{name} is a folder, or leads through a link.", "Use another name."
        )
    is_own = any(uses(version, path) or is_own_var_file(version, path) for version in (original, index))
    if original.tree.exists(path) and not (is_own or trusted or image):
        raise Refused(
            "That file is not part of this stack", f"Nothing here loads or reads {name}.", "Use another name."
        )
    return path


def _above(path: str) -> list[str]:
    return [str(parent) for parent in PurePosixPath(path).parents]


def uses(index: Index, path: str) -> bool:
    """Whether the stack loads the file as source, or names it."""
    if path.endswith(SUFFIXES):
        return any(file.name == path for file in index.files())
    return any(is_within(path, named) for named in inputs(index).read)


def loads(index: Index, path: str) -> bool:
    """Whether the stack uses the file, or takes variables from it."""
    return uses(index, path) or any(file.name == path for file in index.values)


def is_own_var_file(index: Index, path: str) -> bool:
    """Whether the stack loads this var file, or has it lying by."""
    return any(file.name == path for file in index.values) or path in unloaded_var_files(index)


def insist_on_vetted(held: list[Held], unless: str = BY_HAND) -> None:
    """Refuse a model's write. `unless` is the remedy where there is no other way to write the source."""
    if held:
        detail = "\n".join(f"{source.file}:{source.line}: {source.reason}" for source in held)
        remedies = dict.fromkeys(unless if source.remedy == ASK else source.remedy for source in held)
        raise Refused("That source is held, and nothing was written", detail, " ".join(remedies))


def insist_on_nothing_dropped(original: Index, current: Index, proposed: Index, removing: Collection[str]) -> None:
    """What the proposal itself added earlier may go again."""
    dropped = _kept(current, _managed(original)) - _kept(proposed, _managed(original))
    if lost := sorted(address for address in dropped if not is_among(address, removing)):
        raise Refused(
            "That would drop other resources, so nothing was written",
            f"It leaves out {', '.join(lost[:10])}.",
            "Keep what is there: add to the file, or write a new one. To rename, add a `moved` block. "
            "To move a file, use move_file. To remove a resource, use remove_resource.",
        )


def insist_on_versions(original: Index, proposed: Index) -> None:
    before, after = original.providers(), proposed.providers()
    pairs = [
        (source, ", ".join(wanted), ", ".join(after[source])) for source, wanted in before.items() if source in after
    ]
    for what, old, new in [*pairs, ("Terraform", _required_version(original), _required_version(proposed))]:
        if loosens(old, new):
            detail = f"{what} is held to {old!r}, and this would allow {new or 'any version'!r}."
            raise Refused(
                "A version cannot be loosened, so nothing was written", detail, "Keep the constraint as it is."
            )


def _required_version(index: Index) -> str:
    return ", ".join(filter(None, (block.string("required_version") for block in index.root.of("terraform"))))


def _managed(index: Index) -> set[str]:
    return {address for address, block in index.blocks() if block.kind in ("resource", "module")}


def _kept(index: Index, addresses: set[str]) -> set[str]:
    """The addresses that the source still has, moves to a block that it has, or forgets without destroying."""

    def end(prefix: str, block: Block, name: str) -> str:
        written = block.attributes[name].text if name in block.attributes else ""
        return absolute(prefix, without_keys(written.strip('"')))

    blocks = [(prefix, block) for prefix, module in index.modules.items() for block in module.blocks]
    moves = {(end(*block, "from"), end(*block, "to")) for block in blocks if block[1].kind == "moved"}
    present, away = _managed(index), set(index.missing)  # nothing is known of a module that is not at hand
    for prefix, block in blocks:
        if block.kind == "removed" and any(
            lifecycle.literal("destroy") is False for lifecycle in block.nested("lifecycle")
        ):
            away.add(end(prefix, block, "from"))
    while arrived := {old for old, new in moves if new in present or is_among(new, away)} - away:
        away |= arrived
    return {address for address in addresses if address in present or is_among(address, away)}
