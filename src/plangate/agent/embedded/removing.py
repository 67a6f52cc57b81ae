"""Requests to remove one thing or everything. Every word must be about that, or nothing is removed."""

import re

from msgspec import Struct

from plangate.agent.embedded.mentions import Phrase
from plangate.agent.embedded.things import Thing, meant
from plangate.agent.embedded.vocabulary import filler, own_phrases
from plangate.agent.embedded.wording import Declined, Wording, listed, stems

_VERB = (
    r"remove|delete|destroy|drop|get rid of|terminate|kill|nuke|wipe(?: out)?|scrap|ditch|decommission|deprovision|retire"
    r"|dismantle|clean ?up|teardown|throw (?:away|out)|blow away"
)
_PARTED = r"(?:tear|take|shut|burn|bring|clean|throw|blow)(?=(?: \S+){0,6} (?:down|away)\b)|clean(?=(?: \S+){1,3} up\b)"
_UNWANTED = r"(?:don't|do not|no longer) (?:need|use|want) (?=the|my|our|that|this|any of)|(?:done|finished) with"
_REMOVAL = re.compile(
    rf"(?:^|[,;.] (?:so |please |just )*)(?:{_VERB}|{_PARTED})\b(?! (?:me |us )?an? )|^(?:(?:i|we)(?:'m|'re| am| are)? )?(?:{_UNWANTED})"
    r"|^(?:the|my|our|everything) .*\b(?:can go|no longer needed|(?:should|can) be (?:removed|deleted|destroyed))",
    re.IGNORECASE,
)
_ASIDE = re.compile(
    r",? (?:because|since|as) .*"
    r"|[,;]? (?:and |but )?(?:keep|leave|don't touch) (?:the rest|everything else|the others?(?: \w+)?|all the rest)(?: alone| as is)?"
    r"|,? (?:and )?nothing else",
    re.IGNORECASE,
)
_WORDS = (
    "down away up tear take shut burn bring clean throw blow anymore longer more needed done finished with gone removed deleted destroyed "
    "unused old completely entirely permanently good created made built earlier managed manage provisioned deployed added launched "
    "testing demo day you've we've i've far again start scratch left"
)
_EVERYTHING = r"everything|it all|all of (?:it|this|that|them)|(?:whole|entire|the|this|my|our) (?:stack|lot|thing|infra\w*|environment|sandbox|setup|rest)|remaining|all(?: of)?(?: the| my| our)?(?: aws)?(?: remaining)? (?:resources|infra\w*)|all$"
_SPARING = re.compile(
    r"\b(?:except|but|keep|leave|other than|apart from|besides|unless|not|never|if|after|when|else)\b", re.I
)
_A_PART = re.compile(r"(?<!rid )\b(?:in|inside|from|of|on|off) (?:the |my |our |that |this )?$", re.IGNORECASE)


class Remove(Struct, frozen=True):
    things: list[Thing]  # more than one when the request does not say which


class TearDown(Struct, frozen=True):
    pass


def is_removal(text: str) -> bool:
    return _REMOVAL.search(text) is not None


def removal(text: str, found: list[Phrase], existing: list[Thing]) -> Remove | TearDown:
    wording = Wording(_ASIDE.sub("", text).rstrip(".! "))
    found = [each for each in found if each.last.span[1] <= len(wording.text)]
    for said in wording.match(rf"{_VERB}|(?:don't|do not|no longer) (?:need|use|want)|no longer needed"):
        wording.take(said.span())
    if sparing := _SPARING.search(wording.free):
        raise Declined(f'The embedded model removes one thing or everything, and cannot weigh "{sparing[0]}".')
    ignored = filler() | set(_WORDS.split())
    if everything := wording.match(_EVERYTHING):
        wording.explain(
            [*everything, *wording.find(["infrastructure", "infra", "sandbox", "environment", "resources"])]
        )
        if more := wording.open_words(ignored):
            raise Declined(f"That may not mean the whole stack, as it also says {listed(wording.runs(more))}.")
        return TearDown()
    subject = found[0] if found else None
    if subject and (
        _A_PART.search(wording.text[: subject.span[0]] + " ") or "'s" in wording.text[slice(*subject.span)]
    ):
        raise Declined(f'That names a part of "{subject.last.text}". The embedded model removes only whole resources.')
    if subject and subject.after and wording.find([f"{subject.last.text} {part}" for part in _CONTENTS]):
        raise Declined(f'That names a part of "{subject.last.text}". The embedded model removes only whole resources.')
    fitting = [thing for thing in meant(wording, subject, existing) if _is_all_about(wording, thing, subject, ignored)]
    if not fitting:
        has = ", ".join(thing.address for thing in existing) or "nothing"
        raise Declined(f"No one thing in this stack matches that. It has: {has}.")
    return Remove(fitting)


_CONTENTS = ("log", "file", "object", "image", "item", "message", "data", "content", "backup", "row", "record")


def _is_all_about(wording: Wording, thing: Thing, subject: Phrase | None, ignored: frozenset[str]) -> bool:
    entry = thing.entry
    if (
        subject is None
        and not wording.match(re.escape(thing.address))
        and not any(n <= stems(wording.text) for n in thing.names)
    ):
        return False
    kind = stems(" ".join(at[0] for at in wording.find(own_phrases(entry)))) if entry else set()
    return all(stems(word[0]) <= thing.words | kind | {"gb"} for word in wording.open_words(ignored))
