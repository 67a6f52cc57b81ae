"""What an update or a replacement does, attribute by attribute, masked.

Masking must not hide that something changed. So a value that is hidden, in whole or in part, is followed down to the
keys that differ, and each of those is an edit of its own.
"""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from plangate.core.plan import UNKNOWN, Action, AttributePath, Change, Plan
from plangate.core.review import Edit
from plangate.review.diffs.documents import ABSENT, Opener, Part
from plangate.review.values import at as value_at
from plangate.review.values import dotted, is_set, same
from plangate.secrets.masking import MASK, Secrets
from plangate.secrets.places import AMBIGUOUS_KEYS, DOCUMENTS, ValuePlace, is_environment, pair_keys

_KEY_OF_A_COLLECTION = re.compile(rb'(\w{3,60})\\*"\s*:\s*[\[{]')
_SIMPLE = (int, float, bool, type(None))

_Difference = tuple[AttributePath, Any, Any]
_Listed = list[tuple[Part, Part]]  # the two versions of each part that some differences account for


def edits_of(change: Change, plan: Plan) -> list[Edit]:
    configured, opener = plan.configured.get(change.block), _opener(change, plan.secrets)
    changed = _changed(change.before, change.after, (), change.sensitive)
    edits, has_tags = [], False
    for path, before, after in sorted(changed, key=lambda found: found[0][0] == "tags_all"):
        if has_tags and path[0] == "tags_all":
            continue
        forces = bool(change.replace_paths) and any(path[: len(at)] == at[: len(path)] for at in change.replace_paths)
        # A replacement makes every computed attribute unknown, which says nothing of this change.
        computed = after is UNKNOWN and configured is not None and path[0] not in configured.arguments
        if forces or not (computed and change.action is Action.REPLACE):
            edits += _edits(change, (path, before, after), opener, forces=forces)
            has_tags = has_tags or path[0] == "tags"
    # A service fills a document with empty values, which the source's version then seems to take away.
    edits = [edit for edit in edits if not _only_drops_empty_values(edit)] or edits
    return sorted(edits, key=lambda edit: not edit.forces_replacement)


def _only_drops_empty_values(edit: Edit) -> bool:
    before, after = edit.before, edit.after
    if not (isinstance(before, dict) and isinstance(after, dict) and after.keys() < before.keys()):
        return False
    rest = {key: value for key, value in before.items() if key in after or value not in (None, [], {})}
    return rest == after and MASK.encode() not in msgspec.json.encode(after)


def edits_at(change: Change, path: AttributePath, before: Any, after: Any, secrets: Secrets) -> list[Edit]:
    """The masked edits between two versions of one attribute of a resource."""
    return _edits(change, (path, before, after), _opener(change, secrets), forces=False)


def _opener(change: Change, secrets: Secrets) -> Opener:
    """An opener that shows a marked document's parts. If it is secret itself, its text is a known secret."""
    documents = DOCUMENTS.get(change.type, ())
    return Opener(secrets, [mark for mark in change.sensitive if len(mark) != 1 or mark[0] not in documents])


def _edits(change: Change, difference: _Difference, opener: Opener, *, forces: bool) -> list[Edit]:
    path, before, after = difference
    place = place_of(change, path)
    shown = tuple([opener.secrets.mask_key(step) if isinstance(step, str) else step for step in path])
    differences, _ = _differences(opener.part(before, path, place), opener.part(after, path, place), shown, opener)
    return [Edit(dotted(at).replace(". (", " ("), was, now, forces) for at, was, now in differences]


def is_one_block(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict)


def _changed(before: Any, after: Any, path: AttributePath, marked: tuple[AttributePath, ...]) -> Iterator[_Difference]:
    inside = not path or (isinstance(before, dict | list) and not (path in marked or () in marked))
    if inside and isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            old, new = before.get(key), after.get(key)
            if same(old, new):
                continue
            if path and (key not in before or key not in after):  # a map's key counts even with an empty value
                yield (*path, key), old, new
            else:
                yield from _changed(old, new, (*path, key), marked)
    elif inside and is_one_block(before) and is_one_block(after) and not _is_variable(before[0], path):
        yield from _changed(before[0], after[0], (*path, 0), marked)
    elif after is UNKNOWN or is_set(before) or is_set(after) or not (before is None or after is None):
        yield path, before, after


def _is_variable(block: dict[str, Any], path: AttributePath) -> bool:
    return pair_keys(block) is not None and ("Name" in block or "name" in block or is_environment(str(path[-1])))


def place_of(change: Change, path: AttributePath) -> ValuePlace:
    """What stands beside a value can make it a secret, on either side."""
    if path[0] in DOCUMENTS.get(change.type, ()):
        return ValuePlace(mixed=True, in_document=True)
    if AMBIGUOUS_KEYS.isdisjoint(path):
        return ValuePlace.of(path)
    places = []
    for value in (change.after, change.before):
        place: ValuePlace = ValuePlace()
        holder: Any = value
        for step in path:
            place = place.enter(holder, step)
            holder = value_at(holder, (step,))
        places.append(place)
    return max(places, key=lambda place: place.says_secret("a b"))


def _differences(old: Part, new: Part, at: AttributePath, opener: Opener) -> tuple[list[_Difference], _Listed]:
    before, after = opener.masked(old), opener.masked(new)
    whole = [(old, new)]
    if type(old.value) in _SIMPLE and type(new.value) in _SIMPLE and MASK not in (before, after):
        return [(at, before, after)], whole
    hides = before != old.value or (after != new.value and new.value is not UNKNOWN)
    pairs = opener.pairs(old, new) if hides or _has_settings(old) or _has_settings(new) else None
    if pairs is not None:
        inner = [_differences(was, now, (*at, key), opener) for key, was, now in pairs if _differ(was, now)]
        found = [difference for differences, _ in inner for difference in differences]
        listed = [versions for _, accounted in inner for versions in accounted]
        is_text = isinstance(old.value, str) or isinstance(new.value, str)
        if is_text:
            from plangate.review.diffs.unlisted import unlisted_changes

            found += [((*at, step), was, now) for step, was, now in unlisted_changes(old, new, listed, opener)]
        if found:
            return found, whole if is_text or old.is_empty or new.is_empty else listed
    if MASK in (before, after) and not isinstance(before, dict | list) and not isinstance(after, dict | list):
        # What takes the place of a secret, or gives way to one, may be one however harmless it looks.
        before, after = (side if side in (None, "", UNKNOWN.value) else MASK for side in (before, after))
    elif hides and before != after:
        hidden = _hidden_text(old, opener.secrets), _hidden_text(new, opener.secrets)
        if all(hidden) and hidden[0] != hidden[1]:
            return [(at, before, after), ((*at, " (hidden part)"), MASK, MASK)], whole
    return [(at, before, after)], whole


def _has_settings(part: Part) -> bool:
    """Whether it is, or holds, an environment or a document, whose keys are listed even where nothing is hidden."""
    value = part.value
    if not isinstance(value, str | list | dict) or not value:
        return False
    if part.place.in_document:
        return not isinstance(value, list) or len(part.path) == 1 or isinstance(value[0], dict)
    if is_environment(part.place.name):
        return True
    if isinstance(value, str) and value.lstrip()[:1] not in ("{", "["):
        return False
    return any(is_environment(key.decode()) for key in _KEY_OF_A_COLLECTION.findall(msgspec.json.encode(value)))


def _differ(old: Part, new: Part) -> bool:
    """Whether two parts differ. "" and [] in a state equal null in a plan, but a setting set to "" is a change."""
    if not (old.is_empty and new.is_empty) or old.place.mixed or new.place.mixed:
        return True
    return (old is ABSENT or new is ABSENT) and "" in (old.value, new.value)


def _hidden_text(part: Part, secrets: Secrets) -> list[str]:
    text = part.value
    return [text[start:end] for start, end in secrets.spans_in_value(text)] if isinstance(text, str) else []
