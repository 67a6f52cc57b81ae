"""A value before and after, on one line. Two long values mostly agree, so only where they differ is shown."""

from itertools import islice
from typing import Any

import msgspec

from plangate.core.plan import UNKNOWN
from plangate.core.review import Finding
from plangate.review.values import dotted
from plangate.secrets.masking import MASK, embedded_json
from plangate.views.phrases import clip
from plangate.views.policies import policy_difference

_SHORT = 60
_WIDTH = 160
_STATEMENT_WIDTH = 900
_MOST_STATEMENTS = 20
_CONTEXT = 24
_NAMES_A_STATEMENT = ("Sid", "Principal", "Resource")
_EMPTY: tuple[Any, ...] = (None, "", [], {})
_SAME = msgspec.Raw(b"...")


def evidence(finding: Finding) -> list[str]:
    """The value at fault, before and after."""
    if finding.before is None and finding.after is None:
        return []
    return edit_lines(dotted(tuple(finding.attribute)), finding.before, finding.after)


def edit_lines(attribute: str, before: Any, after: Any) -> list[str]:
    """One line, or for a policy a line for each statement that differs."""
    if lines := statement_lines(before, after):
        return [f"{attribute}: {line}" for line in lines]
    return [transition(attribute, before, after)]


def statement_lines(before: Any, after: Any) -> list[str]:
    lines = policy_difference(before, after)
    if before and after and any(len(line) > _STATEMENT_WIDTH for line in lines):
        return []  # a cut could take what differs, and the plain form shows only that
    lines = [clip(line, _STATEMENT_WIDTH) for line in lines]
    left = len(lines) - _MOST_STATEMENTS
    return lines if left <= 0 else [*lines[:_MOST_STATEMENTS], f"and {left:,} more statements"]


def written(value: Any) -> str:
    """A value on one line, without the attributes that its blocks leave empty."""
    return clip(_as_source(_trimmed((isinstance(value, str) and embedded_json(value)) or value)), _WIDTH)


def _as_source(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_as_source(item)}" for key, item in islice(value.items(), _WIDTH)) + "}"
    return f"[{', '.join(map(_as_source, value[:_WIDTH]))}]" if isinstance(value, list) else _written(value)


def transition(attribute: str, before: Any, after: Any) -> str:
    return (f"{attribute}: " if attribute else "") + " -> ".join(sides(before, after))


def sides(before: Any, after: Any) -> tuple[str, str]:
    old, new = _written(before), _written(after)
    if max(len(old), len(new)) > _SHORT:
        old, new = map(_written, _narrowed(before, after))
    if max(len(old), len(new)) > _WIDTH and old != new:
        parted = (at for at, (left, right) in enumerate(zip(old, new, strict=False)) if left != right)
        if (start := next(parted, min(len(old), len(new))) - _CONTEXT) > 0:
            old, new = f"...{old[start:]}", f"...{new[start:]}"
    return clip(old, _WIDTH), clip(new, _WIDTH)


def _written(value: Any) -> str:
    return str(value) if value in (MASK, UNKNOWN.value) else msgspec.json.encode(value).decode()


def _narrowed(before: Any, after: Any) -> tuple[Any, Any]:
    before, after = (embedded_json(side) or side if isinstance(side, str) else side for side in (before, after))
    if before != after and isinstance(before, dict) and isinstance(after, dict):
        differing = (key for key in before | after if _identity(before.get(key)) != _identity(after.get(key)))
        pairs = {key: (before[key], after.get(key)) for key in _NAMES_A_STATEMENT if key in before}
        pairs |= {key: _narrowed(before.get(key), after.get(key)) for key in differing}
        return {key: pair[0] for key, pair in pairs.items()}, {key: pair[1] for key, pair in pairs.items()}
    if isinstance(before, list) and isinstance(after, list):
        gone, come = _only_in(before, after), _only_in(after, before)
        same = [_SAME] if len(gone) < len(before) else []
        if len(gone) == len(come) == 1:
            old, new = _narrowed(gone[0], come[0])
            return [*same, old], [*same, new]
        if gone or come:
            return same + _trimmed(gone), same + _trimmed(come)
    return _trimmed(before), _trimmed(after)


def _only_in(items: list[Any], others: list[Any]) -> list[Any]:
    known = set(map(_identity, others))
    return [item for item in items if _identity(item) not in known]


def _identity(value: Any) -> bytes:
    """A key that is equal for equal values. A state holds "" and [] where a plan holds null."""
    return msgspec.json.encode(None if value in _EMPTY else _trimmed(value), order="sorted")


def _trimmed(value: Any) -> Any:
    """The value without the attributes that a block leaves empty."""
    if isinstance(value, dict):
        return {key: _trimmed(item) for key, item in value.items() if item not in _EMPTY}
    return [_trimmed(item) for item in value] if isinstance(value, list) else value
