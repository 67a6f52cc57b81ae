"""Takes secrets and unseen characters out of chat text. People paste a secret in a sentence, not as `name = value`."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from plangate.changes.masking import MASK, Secrets, environment_secrets
from plangate.source.tokens import is_value_of, secrets_in_text

_SECRET_WORD = re.compile(
    r"\b(?:pass(?:word|wd|phrase|code)|pwd?|token|credential|(?:api|access|secret|private|license)[ _-]?key"
    r"|(?:secret|key)(?= ?(?:is\b|value\b|[:=])))s?\b|密码|密碼|口令|令牌|[密秘][钥鑰](?= ?[是为為:=])",
    re.IGNORECASE | re.ASCII,
)
# The sentence ends, or goes on to a name.
_NO_LONGER = re.compile(r"[,;.!?](?:\s|$)|\u3002|\b(?:named|called)\b|名[为為叫称稱]|叫", re.IGNORECASE)
_VALUE = re.compile(r"""["'`\u201c\u300c]([^"'`\u201d\u300d\n]{4,200})["'`\u201d\u300d]|([!-~]{6,})""")
_STATED = re.compile(r"(?:\b(?:is|be|to)|[:=是为為成])\s*\Z", re.IGNORECASE)
_NO_PLAIN_WORD = re.compile(r"\d|\w[!@#$%^&*+=]|[a-z][A-Z]")
_A_SETTING = re.compile(r"[a-z]{2}(?:-[a-z]+)+-\d[a-z]?|\d+-[a-z]+|[A-Z][a-z]+(?:[A-Z][a-z]*)+")  # 16-character, GitHub
_LONG = re.compile(r"(?<![\w+/=:.-])[\w+/-]{20,}={0,2}", re.ASCII)
_BETWEEN = 40  # characters from the word "password" to its value


def visible(text: str) -> str:
    """What a person confirms must be all that a model reads, so nothing that takes no space on a card is kept."""
    lines = re.sub(r"[^\S ]", lambda found: "\n" if found[0] in "\n\u2028\u2029" else " ", text.replace("\r\n", "\n"))
    return "".join(filter(_is_seen, lines)).strip()


def _is_seen(sign: str) -> bool:
    blank = re.search("VARIATION SELECTOR|FILLER|GRAPHEME JOINER", unicodedata.name(sign, ""))
    return sign == "\n" or (sign.isprintable() and not blank)


class Scrubber:
    """Knows the worker's own secrets and those in one thread, so that a copy is hidden wherever it turns up."""

    def __init__(self, own: Iterable[str], texts: Iterable[str]) -> None:
        self.secrets: Secrets = environment_secrets()
        self.secrets.add(own)
        for each in texts:
            self.secrets.add(_secrets_in(visible(each)))

    def scrub(self, text: str) -> str:
        text = visible(text)
        self.secrets.add(_secrets_in(text))
        return self.secrets.scrub(text)


def _secrets_in(text: str) -> Iterator[str]:
    text = unicodedata.normalize("NFKC", text).replace(MASK, " . ")
    yield from secrets_in_text(re.sub(r"[^\0-\x7f]+", " ", text))  # Chinese puts no space before `password=`
    yield from filter(_is_random, _LONG.findall(text))
    for word in _SECRET_WORD.finditer(text):
        if value := _value_after(text[word.end() : word.end() + 300]):
            yield value


def _value_after(rest: str) -> str:
    for found in _VALUE.finditer(rest):
        before = rest[: found.start()]
        if len(before) > _BETWEEN or _NO_LONGER.search(before):
            break
        value = found[1] or found[2].lstrip(":=").rstrip(".,;)?")
        stated = bool(_STATED.search(before)) or not before.strip()
        unusual = _NO_PLAIN_WORD.search(value) and not _A_SETTING.fullmatch(value)
        if (unusual or (stated and found[1])) and is_value_of("password", value):
            return value
    return ""


def _is_random(word: str) -> bool:
    """Names are made of words, and keep to one kind of character for long. A key does not."""
    if re.fullmatch(r"[0-9a-fA-F]{32,}", word):
        return True
    if not (re.search("[a-z]", word) and re.search("[A-Z]", word)):
        return bool(re.fullmatch(r"[a-z0-9]{24,}|[A-Z0-9]{24,}", word)) and len(re.findall(r"\d+", word)) > 3
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", word)
    return len("".join(pieces)) / len(pieces) < 2.9
