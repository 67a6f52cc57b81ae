"""A start-up script with all hidden that could be a secret, so that a person can still read what it does."""

import re

from plangate.patterns import deferred
from plangate.secrets.harmless import is_harmless, is_key_name
from plangate.secrets.in_values import decoded_script
from plangate.secrets.masking import MASK, Secrets
from plangate.secrets.names import hints_at_secret

_WORD = deferred(r"""[^\s=,;'"`|&<>(){}\[\]$\\]+""")
_NAME = deferred(r"[A-Za-z][\w-]*")
_OPENING = deferred(r"\s*(?:(?:export|sudo|-)\s+)*(?:[A-Za-z_][\w.-]{0,40}(?:=|:\s|\s))?")
_HERE_DOCUMENT = deferred(r"""<<-?\s*["']?(\w+)""")


def readable_script(text: str, secrets: Secrets) -> str:
    """A line that speaks of a secret keeps only its first word, and what it leads into is hidden whole."""
    lines, hidden_until, hidden_below = [], "", -1
    for line in decoded_script(text).removeprefix("\ufeff").splitlines():
        indent = len(line) - len(line.lstrip())
        if hidden_until or (line.strip() and indent > hidden_below >= 0):
            hidden_until = "" if line.strip() == hidden_until else hidden_until
            lines.append(line[:indent] + MASK)
        elif any(map(hints_at_secret, _NAME.findall(line))) or " login " in line:
            here, opening = _HERE_DOCUMENT.search(line), _OPENING.match(line)
            assert opening
            hidden_until, hidden_below = here[1] if here else "", indent
            lines.append(_plain_words(opening[0], secrets) + MASK)
        else:
            hidden_below = -1
            lines.append(_plain_words(line, secrets))
    return "\n".join(lines) + "\n"


def _plain_words(line: str, secrets: Secrets) -> str:
    for start, end in reversed(secrets.spans_in_value(line)):
        line = line[:start] + MASK + line[end:]
    return _WORD.sub(lambda word: word[0] if _is_plain(word[0]) else MASK, line)


def _is_plain(word: str) -> bool:
    return is_harmless(word) or is_key_name(word.lstrip("#!+~")) or not re.search(r"\w", word)
