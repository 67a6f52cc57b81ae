"""Judges what the calls saw of one object, and puts it into words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from plangate.core.plan import Change
from plangate.core.use import Use
from plangate.engines.terraform.use.calls import Call, Sign
from plangate.engines.terraform.use.messages import Reply, Sighting
from plangate.engines.terraform.use.users import Fate, Users
from plangate.review.values import at, listed
from plangate.secrets.masking import Secrets

UNITS = {"day": 86_400, "hour": 3600, "minute": 60}
RECENT = 35 * UNITS["day"]  # what runs once a month is still in use


def use_of(
    change: Change, users: Users, answers: Sequence[tuple[Call, list[Reply]]], secrets: Secrets, now: float
) -> Use:
    """Each answer is a call with its replies, the last of which is its end."""
    use = Use(address=secrets.scrub(change.address))
    for call, (*pages, end) in answers:
        if end.error and (reason := secrets.scrub(end.error)) not in use.could_not_ask:
            use.could_not_ask.append(reason)
        for position, sign in enumerate(call.signs):
            seen = [sighting for page in pages for sighting in page.sightings[position]]
            for fate, perhaps, group in _by_fate(sign, seen, users):
                said = secrets.scrub(_said(sign, group, secrets, now, is_whole=not end.error))
                is_old = all(one.when and now - one.when > RECENT for one in group)
                if fate is Fate.PERHAPS_ENDS and not is_old:
                    use.notes.append(secrets.scrub(f"{said}, perhaps only because of {listed(perhaps)} in this plan"))
                elif fate is not Fate.ENDS_LATE:
                    (use.notes if is_old else use.evidence).append(said)
                if fate is not Fate.PERHAPS_ENDS and (why := _refusal(sign, change, fate)):
                    use.will_fail.append(secrets.scrub(f"{said}{why}"))
    return use


def _by_fate(sign: Sign, seen: list[Sighting], users: Users) -> Iterator[tuple[Fate, list[str], list[Sighting]]]:
    """The sightings that the plan does not do away with, in groups, each with the addresses that it may be."""
    if sign.parts:
        seen = [Sighting(count=sum(one.count for one in seen) - users.parts(sign))]
    groups: dict[Fate, list[Sighting]] = defaultdict(list)
    perhaps: dict[str, None] = {}
    for sighting in (one for one in seen if one.count > 0):
        fate, addresses = users.fate(sign, sighting)
        groups[fate].append(sighting)
        perhaps |= dict.fromkeys(addresses)
    yield from ((fate, list(perhaps), group) for fate, group in sorted(groups.items()) if fate is not Fate.ENDS)


def _refusal(sign: Sign, change: Change, fate: Fate) -> str:
    """The end of the sentence that says why AWS refuses the deletion. Empty if it does not."""
    if not sign.fails and (not sign.fails_unless or at(change.before, (sign.fails_unless,)) is True):
        return ""
    if fate is Fate.ENDS_LATE:
        return ", which the plan moves over only after the deletion, since create_before_destroy is not set"
    return f", and {sign.fails_unless} is not set" if sign.fails_unless else ", so AWS refuses to delete it"


def _said(sign: Sign, group: list[Sighting], secrets: Secrets, now: float, *, is_whole: bool) -> str:
    names = list(dict.fromkeys(secrets.scrub(one.name) for one in group if one.name))
    count = len(names) or round(sum(one.count for one in group))
    when = max((one.when for one in group if one.when), default=now)
    return sign.says.format(
        count=f"{count:,}" if is_whole else f"at least {count:,}",
        s="" if count == 1 else "s",
        names=listed(names),
        when=_ago(now - when),
        day=datetime.fromtimestamp(when, UTC).date(),
    )


def _ago(seconds: float) -> str:
    for unit, size in UNITS.items():
        if (number := int(seconds // size)) > 0:
            return f"{number:,} {unit}{'' if number == 1 else 's'} ago"
    return "just now"
