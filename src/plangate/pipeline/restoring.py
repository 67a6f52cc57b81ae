"""Puts an earlier value back where it is really set: as the base wrote it if that is known, and else as a literal."""

from collections.abc import Collection, Iterator
from itertools import takewhile
from typing import Any

from msgspec import Struct

from plangate.changes.errors import Refused
from plangate.changes.plan import UNKNOWN, Action, AttributePath, Change, Plan
from plangate.review.values import at, has_unknown, is_set, listed, named
from plangate.source import edits
from plangate.source.comments import with_old_comments
from plangate.source.difference import shape
from plangate.source.hcl import Block, File, parse, render
from plangate.source.index import Index, split
from plangate.source.scopes import targets
from plangate.source.values import Origin, evaluate, evaluate_block, is_known, origin

OUTSIDE_THE_PLAN = ("lifecycle",)


class Unsure(Exception):
    """No narrow edit is sure. The message, if there is one, tells a person why."""


class Splice(Struct, frozen=True):
    file: str
    start: int
    end: int
    new: bytes
    line: int
    says: str

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Splice) and self.edit == other.edit

    def __hash__(self) -> int:
        return hash(self.edit)

    @property
    def edit(self) -> tuple[str, int, int, bytes]:
        return self.file, self.start, self.end, self.new


def splice_of(file: File, text: str, says: str) -> Splice:
    """The whole lines in which the text differs from the file's."""
    edited = with_old_comments(file.content, text.encode())
    old, new = file.content.splitlines(keepends=True), edited.splitlines(keepends=True)
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    start, end = len(b"".join(old[:head])), len(b"".join(old[: len(old) - tail]))
    return Splice(file.name, start, end, b"".join(new[head : len(new) - tail]), head + 1, says)


def _shared(one: list[bytes], other: list[bytes]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))


class Restoring:
    def __init__(self, source: Index, base: Index | None, plan: Plan, overridden: Collection[str]) -> None:
        self.source, self.base, self.plan, self.overridden = source, base, plan, overridden

    def splices(self, change: Change, paths: list[AttributePath]) -> Iterator[Splice]:
        if change.before is None or change.after is None:
            raise Unsure("It has no earlier value to go back to." if change.after else "")
        for path in paths:
            yield from self._restore(change, path)
        if change.action is Action.REPLACE:
            # A key or a name is often written twice, and the provider refuses the two apart.
            swaps = [each[1:] for path in paths for each in _differences(change.before, change.after, (), path)]
            for path, old, new in _differences(change.before, change.after, (), ()):
                if isinstance(old, str) and (old, new) in swaps and len(path) == 3 and path[:1] not in paths:
                    yield from self._restore(change, path)

    def _restore(self, change: Change, path: AttributePath) -> list[Splice]:
        differences = list(_differences(change.before, change.after, (), path))
        try:
            if written := self._as_written(change, path, differences):
                return written
        except Refused as error:
            raise Unsure(f"{error.summary}: {error.detail}") from None
        if not differences:
            raise Unsure
        return [self._as_literal(change, where, old) for where, old, _ in differences]

    def _as_written(self, change: Change, path: AttributePath, differences: list[tuple[Any, ...]]) -> list[Splice]:
        """Undoes the edit to the resource's own block, if there was one."""
        old = self.base.find(change.moved_from or change.address) if self.base else None
        new = self.source.find(change.address)
        if old is None or new is None or old.overridden or new.overridden or old.source.is_json:
            return []
        if self.source.modules[split(change.address)[0]].remote or not (differences or path[0] in OUTSIDE_THE_PLAN):
            return []
        file, says = new.source, f"Puts {named(path)} back as the base has it."
        for depth, name in ((depth, step) for depth, step in enumerate(path) if isinstance(step, str)):
            if name in old.attributes or name in new.attributes:
                earlier = [value for where, value, _ in differences if len(where) == depth + 1]
                text = self._attribute_as_written(change, old, new, name, earlier)
                return [splice_of(file, text, says)] if text else []
            gone, added = _unmatched(old.nested(name), new.nested(name)), _unmatched(new.nested(name), old.nested(name))
            if len(gone) == len(added) == 1:
                old, new = gone[0], added[0]
            elif len(gone) == 1 and not added and self._resolves(change, gone[0]):
                return [splice_of(file, edits.add_nested_block(file.text, new, _dedented(gone[0])), says)]
            elif not gone and (rule := _one_with(added, at(change.after, path[: depth + 2]))):
                return [splice_of(file, edits.remove_block(file.text, rule), f"Takes out the new {name} block.")]
            else:
                break
        return []

    def _attribute_as_written(self, change: Change, old: Block, new: Block, name: str, earlier: list[Any]) -> str:
        was, now = old.attributes.get(name), new.attributes.get(name)
        if was is None:
            return edits.remove_attribute(new.source.text, new, name)
        if now and was.expression.shape() == now.expression.shape():
            return ""
        if not self._resolves(change, old.holding({name: was}, [])):
            return ""
        value = evaluate(self.source, change.module, was)
        if isinstance(value, str | bool | int) and earlier and not _same(value, earlier[0]):
            return ""  # the base is not what was applied, or what it reads has changed too
        return edits.set_attribute(new.source.text, new, name, _dedented_value(was.text))

    def _resolves(self, change: Change, block: Block) -> bool:
        """Whether everything that the base's text names is still there."""
        assert self.base
        module = split(change.address)[0]
        names = [name for each in block.all_attributes() for name in each.references]
        return module in self.base.modules and all(
            any(targets(self.source, module, name)) for name in names if any(targets(self.base, module, name))
        )

    def _as_literal(self, change: Change, path: AttributePath, value: Any) -> Splice:
        if self.plan.secrets.mask(value, change.sensitive, path) != value:
            raise Unsure("The earlier value is a secret, so it is not written into the source.")
        if self.plan.predicted and is_set(value) and not self._base_gives(change, path):
            raise Unsure("The earlier value is known only to the real state.")
        found = origin(self.source, change.address, path, planned=change.after, base=self.base)
        if found is None or (found.block and found.block.overridden):
            raise Unsure(f"No one place in the source that can be edited is sure to set {named(path)}.")
        if found.place.removeprefix("var.") in self.overridden:
            raise Unsure(f"{found.place} is set on the command line, so change it there.")
        self._insist_on_narrow(change, found)
        file = parse(found.file, self.source.tree.read(found.file) or b"")
        also = f" It also reaches {listed(list(found.shared))}." if found.shared else ""
        says = f"Sets {found.place} back to {' '.join(render(value).split())[:200]}.{also}"
        text = found.rewrite(file.text, value)
        if found.span is None:
            return splice_of(file, text, says)
        start, end = found.span
        content = text.encode()
        return Splice(file.name, start, end, content[start : len(content) - len(file.content) + end], found.line, says)

    def _base_gives(self, change: Change, path: AttributePath) -> bool:
        """Whether the earlier value comes from the base's source, and was not made up."""
        written = self.base and evaluate_block(self.base, change.moved_from or change.address)
        values = [written]
        for name in (step for step in path if isinstance(step, str)):
            holders = [item for value in values for item in (value if isinstance(value, list) else [value])]
            values = [each[name] for each in holders if isinstance(each, dict) and name in each]
        return bool(values) and all(map(is_known, values))

    def _insist_on_narrow(self, change: Change, found: Origin) -> None:
        """An edit may reach other resources only if the change reached them too."""
        reached = {*found.shared, *([change.block] if found.repeated else [])}
        untouched = [
            each.address for each in self.plan.changes if each.block in reached and each.action is Action.NO_OP
        ]
        if untouched and not self._was_edited(found):
            raise Unsure(f"{found.place} also sets {listed(untouched[:5])}, which this plan leaves alone.")

    def _was_edited(self, found: Origin) -> bool:
        earlier = self.base and self.base.tree.read(found.file)
        content = self.source.tree.read(found.file) or b""
        return bool(earlier) and content.splitlines()[found.line - 1] not in (earlier or b"").splitlines()


def _differences(
    old: Any, new: Any, here: AttributePath, within: AttributePath
) -> Iterator[tuple[AttributePath, Any, Any]]:
    """The smallest changed values on the way to a path and below it. Paths are into the new value."""
    if _same(old, new):
        return
    wanted = within[len(here) : len(here) + 1]
    in_block = not here or isinstance(here[-1], int)
    if isinstance(old, dict) and isinstance(new, dict) and (in_block or old.keys() == new.keys()):
        for name in wanted or new:
            yield from _differences(old.get(name), new.get(name), (*here, name), within)
    elif isinstance(old, list) and isinstance(new, list) and (pairs := _paired(old, new)):
        for item, index in pairs:
            if wanted in ((), (index,)) or not isinstance(item, dict):
                yield from _differences(item, new[index], (*here, index), within)
    elif new is not UNKNOWN or len(here) >= len(within):
        yield here, old, new


def _paired(old: list[Any], new: list[Any]) -> list[tuple[Any, int]]:
    """Each item that went, with the place of the one that came for it. Empty unless that is plain."""
    gone = [item for item in old if not any(_same(item, other) for other in new)]
    came = [index for index, item in enumerate(new) if not any(_same(other, item) for other in old)]
    if len(gone) == len(came) == 1:
        return [(gone[0], came[0])]
    if len(gone) != len(came) or not all(isinstance(item, dict) for item in (*old, *new)):
        return []
    pairs = []
    for item in gone:
        alike = sorted(
            (sum(_same(value, new[index].get(name)) for name, value in item.items()), index) for index in came
        )
        pairs += [(item, alike[-1][1])] * (alike[-1][0] > alike[-2][0])
    return pairs if len({index for _, index in pairs}) == len(gone) else []


def _same(old: Any, new: Any) -> bool:
    """A state holds "", 0, false or [] where a plan holds null."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(_same(old.get(name), new.get(name)) for name in old | new)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_same, old, new))
    if has_unknown([old, new]):
        return False
    return bool(old == new) or (None in (old, new) and not old and not new) or str(old) == str(new)


def _unmatched(blocks: list[Block], others: list[Block]) -> list[Block]:
    shapes = list(map(shape, others))
    return [block for block in blocks if shape(block) not in shapes]


def _one_with(blocks: list[Block], planned: Any) -> Block | None:
    """The only block whose literals are those of the planned one."""

    def fits(block: Block) -> bool:
        literals = {name: each.literal for name, each in block.attributes.items() if each.literal is not UNKNOWN}
        return all(_same(value, at(planned, (name,))) for name, value in literals.items())

    fitting = blocks if len(blocks) == 1 else list(filter(fits, blocks))
    return fitting[0] if len(fitting) == 1 else None


def _indent_of(block: Block) -> str:
    line = block.source.text.split("\n")[block.line - 1]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _dedented(block: Block) -> str:
    return block.text.replace("\r\n", "\n").replace(f"\n{_indent_of(block)}", "\n")


def _dedented_value(text: str) -> str:
    """Further lines are indented again when the value is put in place, unless it is a heredoc."""
    last = text.rpartition("\n")[2]
    indent = last[: len(last) - len(last.lstrip(" \t"))]
    return text if "<<" in text or "\n" not in text else text.replace(f"\n{indent}", "\n")
