"""A start-up script with all hidden that could be a secret, so that a person can still read what it does.

Any argument could be a password, so a word is shown only if it is a plain word, an option, a name or a place.
"""

import re
from collections.abc import Iterator

from plangate.patterns import deferred
from plangate.secrets.harmless import is_generated, is_harmless, is_key_name
from plangate.secrets.in_values import decoded_script
from plangate.secrets.masking import MASK, Secrets

_WORD = deferred(r"""[^\s=,;'"`|&<>(){}\[\]$\\]+""")
_SPEAKS_OF_A_SECRET = deferred(
    r"(?i:passw|passphrase|secret|token|credential|(?<![a-z])(?:pass|pwd|pw|psk)(?![a-z])| login )|_(?:KEY|PIN|SALT)\b"
)
_OPENING = deferred(r"\s*(?:(?:export|sudo|-)\s+)*(?:\$?[A-Za-z_][\w.-]{0,40}(?: ?=|:\s|:$|\s))?")
_OPENS_A_TEXT = deferred(r"""<<-?\s*["']?(\w+)|@(["'])\s*$""")  # a here-document, or PowerShell's here-string
_PLAIN = deferred(
    r"""[#!+~]*(?:(?:[a-z]{1,14}|[a-z]{1,2}\d[a-z]?)(?:[-_](?:[a-z]{1,14}|\d))*:?|\d{1,5}|[A-Z]{1,4})?
    | --[a-z][a-z0-9-]* | -[A-Za-z]{1,5} | -(?:[A-Z][a-z]+)+ | [A-Z][a-z]+-(?:[A-Z][a-z]+)+ | \W+""",
    re.VERBOSE,
)
_NAMES_SOFTWARE = deferred(r"\b(?:install|systemctl|service)\b")


def readable_script(text: str, secrets: Secrets) -> str:
    return "\n".join(_lines(decoded_script(text).removeprefix("\ufeff").splitlines(), secrets)) + "\n"


def _lines(lines: list[str], secrets: Secrets) -> Iterator[str]:
    """A line that speaks of a secret keeps only its first word, and what it leads into is hidden whole."""
    until, below, is_continued = "", -1, False
    for line in lines:
        words, indent = line.strip(), len(line) - len(line.lstrip())
        is_inside = bool(words) and (indent > below >= 0 or (indent == below and words.startswith("- ")))
        if until or is_continued or is_inside:
            until, is_continued = "" if words == until else until, words.endswith("\\")
            yield line[:indent] + MASK
        elif _SPEAKS_OF_A_SECRET.search(line.partition(" # ")[0]):
            opened, opening = _OPENS_A_TEXT.search(line), _OPENING.match(line)
            assert opening
            until = (opened[1] or f"{opened[2]}@") if opened else ""
            below, is_continued = indent if words.endswith((":", "|", ">", "-", "{", "(")) else -1, words.endswith("\\")
            yield _plain_words(opening[0], secrets) + MASK
        else:
            below = below if not words else -1
            yield _plain_words(line, secrets)


def _plain_words(line: str, secrets: Secrets) -> str:
    for start, end in reversed(secrets.spans_in_value(line)):
        line = line[:start] + MASK + line[end:]
    names_software = bool(_NAMES_SOFTWARE.search(line))
    return _WORD.sub(lambda word: word[0] if _may_show(word, names_software) else MASK, line)


def _may_show(found: re.Match[str], names_software: bool) -> bool:
    word, before, after = found[0], found.string[: found.start()], found.string[found.end() :]
    if is_generated(word, 12):
        return False
    if _PLAIN.fullmatch(word):
        return True
    is_name = before.endswith(("$", "${")) or after.startswith("=") or word.endswith(":")
    is_program = word.islower() and (names_software or (not before.strip() and after.startswith(" ")))
    is_place = ("/" in word or "." in word) and is_harmless(word.lstrip("#!~").removeprefix("./") or "/")
    return is_place or ((is_name or is_program) and is_key_name(word))
