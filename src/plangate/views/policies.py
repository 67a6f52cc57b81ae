"""An access policy by its statements, so that each keeps its Sid, its principal and its resource."""

from typing import Any

import msgspec

from plangate.secrets.masking import embedded_json
from plangate.views.phrases import some

Statement = dict[str, Any]

_MOST_ACTIONS = 8
_ACTIONS = ("Action", "NotAction")
_CLAUSES = {
    "Principal": "for",
    "NotPrincipal": "for all but",
    "Resource": "on",
    "NotResource": "on all but",
    "Condition": "if",
}
_KNOWN = frozenset({"Sid", "Effect", *_ACTIONS, *_CLAUSES})


def statements(value: Any) -> list[Statement] | None:
    """None unless the value is a policy of which a line for each statement leaves nothing out."""
    document = embedded_json(value) if isinstance(value, str) and '"Statement"' in value else value
    if not isinstance(document, dict) or "Statement" not in document:
        return None
    found = document["Statement"] if isinstance(document["Statement"], list) else [document["Statement"]]
    return found if all(isinstance(one, dict) and _KNOWN.issuperset(one) for one in found) else None


def policy_difference(before: Any, after: Any) -> list[str]:
    """A line for each statement that comes, goes or changes. There is none unless both sides are policies, or unset."""
    old, new = ([] if side in (None, "") else statements(side) for side in (before, after))
    if old is None or new is None:
        return []
    kept = set(map(_identity, old)) & set(map(_identity, new))
    gone, come = ([one for one in side if _identity(one) not in kept] for side in (old, new))
    lines = []
    earlier: dict[str, list[Statement]] = {}
    for statement in gone:
        earlier.setdefault(_frame(statement), []).append(statement)
    for statement in [one for one in come if "NotAction" not in one]:  # there, one action fewer is one right more
        if alike := earlier.get(_frame(statement)):
            shared = [len(_actions(one) & _actions(statement)) for one in alike]
            gone.remove(was := alike.pop(shared.index(max(shared))))
            come.remove(statement)
            lines.append(f"~ {_edited(was, statement)}")
    had, has = (frozenset[str]().union(*map(_actions, side)) for side in (gone, come))
    return [*lines, *(f"+ {spoken(one, had)}" for one in come), *(f"- {spoken(one, has)}" for one in gone)]


def spoken(statement: Statement, usual: frozenset[str] = frozenset()) -> str:
    """As in `Reads: Allow s3:GetObject for AWS 1111 on arn:aws:s3:::orders/*`. `usual` actions come last."""
    widest_first = sorted(
        sorted(_actions(statement)), key=lambda action: (action in usual, "*" not in action, len(action))
    )
    return _sentence(statement, some(widest_first, _MOST_ACTIONS))


def _edited(old: Statement, new: Statement) -> str:
    was, now = _actions(old), _actions(new)
    edits = [*(f"+{action}" for action in sorted(now - was)), *(f"-{action}" for action in sorted(was - now))]
    others = f" ({len(was & now)} as before)" if was & now else ""
    return _sentence(new, " ".join(edits) + others)


def _sentence(statement: Statement, actions: str) -> str:
    clauses = (f"{word} {_listed(statement[key])}" for key, word in _CLAUSES.items() if key in statement)
    granted = f"all but {actions}" if "NotAction" in statement else actions
    words = " ".join(filter(None, [str(statement.get("Effect", "(no effect)")), granted, *clauses]))
    return f"{statement['Sid']}: {words}" if statement.get("Sid") else words


def _actions(statement: Statement) -> frozenset[str]:
    return frozenset(str(action) for key in _ACTIONS if key in statement for action in _several(statement[key]))


def _frame(statement: Statement) -> str:
    """All that a statement says but for its actions."""
    return _sentence(statement, "")


def _identity(statement: Statement) -> tuple[str, frozenset[str]]:
    return _frame(statement), _actions(statement)


def _several(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _listed(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key} {_listed(item)}" for key, item in sorted(value.items()))
    return ", ".join(
        sorted(item if isinstance(item, str) else msgspec.json.encode(item).decode() for item in _several(value))
    )
