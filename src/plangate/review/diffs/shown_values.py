"""Every value of a change, masked."""

from typing import Any

import msgspec

from plangate.core.plan import UNKNOWN, Change, OutputChange
from plangate.review.diffs.edits import place_of
from plangate.secrets.masking import MASK, Secrets
from plangate.secrets.names import is_script
from plangate.secrets.places import AMBIGUOUS_KEYS

WRITE_ONLY = "(write-only attribute)"
_UNKNOWN = UNKNOWN.value

Values = dict[str, Any] | None


class ShownValues:
    """Masks the values of one plan. Its resources have most values in common, so each is masked once."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._masked: dict[tuple[str, object], Any] = {}

    def sides(self, change: Change) -> tuple[Values, Values]:
        before, after = self._side(change, change.before), self._side(change, change.after)
        if before and after:
            for name in [name for name, value in after.items() if before.get(name, value) != value]:
                before[name], after[name] = _hidden_alike(before[name], after[name])
        return before, after

    def of_output(self, output: OutputChange) -> OutputChange:
        sides = (self._secrets.mask(value, (), (output.name,)) for value in (output.before, output.after))
        return OutputChange(self._secrets.scrub(output.name), output.action, *_hidden_alike(*sides))

    def _side(self, change: Change, values: Values) -> Values:
        """Runs over every value of a plan, so it is written for speed."""
        if values is None:
            return None
        marks, known, secrets, shown = change.sensitive, self._masked, self._secrets, {}
        special = AMBIGUOUS_KEYS.union(mark[0] for mark in marks if mark) if marks else AMBIGUOUS_KEYS
        all_marked = () in marks
        for name, value in values.items():
            kind = type(value)
            if value is None:
                if name.endswith("_wo"):
                    shown[name] = WRITE_ONLY
            elif value is UNKNOWN:
                shown[name] = _UNKNOWN
            elif all_marked or name in special:
                shown[name] = secrets.mask(value, marks, (name,), place_of(change, (name,)))
            elif kind is bool or not value:
                shown[name] = value
            else:
                key = (name, value if kind is str else msgspec.json.encode(value))
                if key not in known:
                    known[key] = secrets.mask(value, (), (name,))
                shown[name] = known[key]
                if shown[name] is MASK and kind is str and is_script(name) and not secrets.is_marked(value):
                    shown[name] = self._script(value)
        return shown

    def _script(self, text: str) -> str:
        """One that nothing marks is hidden only where it may hold a secret. A single line may be one."""
        from plangate.secrets.in_scripts import readable_script

        if ("", text) not in self._masked:
            script = readable_script(text, self._secrets)
            self._masked["", text] = script if script.count("\n") > 1 else MASK
        return str(self._masked["", text])


def _hidden_alike(before: Any, after: Any) -> tuple[Any, Any]:
    """What takes the place of a secret, or gives way to one, may be one however harmless it looks."""
    if MASK in (before, after):
        old, new = (side if side in (None, "", _UNKNOWN) else MASK for side in (before, after))
        return old, new
    if isinstance(before, dict) and isinstance(after, dict):
        pairs = {key: _hidden_alike(value, after[key]) for key, value in before.items() if key in after}
        return before | {key: old for key, (old, _) in pairs.items()}, after | {k: new for k, (_, new) in pairs.items()}
    if isinstance(before, list) and isinstance(after, list) and before and len(before) == len(after):
        olds, news = zip(*map(_hidden_alike, before, after), strict=True)
        return list(olds), list(news)
    return before, after
