"""What a request asks for and what a reply claims, as far as code can tell.

No guess here can cause an apply. A missed removal is shown as a finding to accept, and a wrong one still needs the
person to type the target's name.
"""

import re
import tomllib
import unicodedata
from functools import cache
from importlib.resources import files
from typing import Any

from plangate.source.hcl import Block
from plangate.source.index import Index

# Not inside a word, unless the script has no spaces between words.
WORD_START = r"(?:(?<!\w)|(?=[\u0e00-\u0e7f\u3040-\ud7af]))"
CLAUSE_END = r"[,;:!?\n\u3002\u3001\u2014]|\.(?!\w)| - "
NAMING = re.compile(r"(\w+_)?name|bucket|identifier")
GENERIC = "main this default the and aws module resource"


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "words.toml").read_text(encoding="utf-8"))


@cache
def _words(name: str) -> re.Pattern[str]:
    choices = "|".join(_table()[name]).replace("DONE", rf"(?:{'|'.join(_table()['done'])})\b")
    return re.compile(rf"{WORD_START}(?:{choices})", re.IGNORECASE)


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip("\ufeff \t\r\n")


def is_question(request: str) -> bool:
    request = _normal(request)
    if _words("asking").match(request) or _words("showing").match(request):
        return True
    return request.endswith("?") and not _has_verb(request)


def asks_for_change(request: str) -> bool:
    return _has_verb(_normal(request)) and not is_question(request)


def _has_verb(request: str) -> bool:
    return any(_words(name).search(request) for name in ("changing", "removal", "unwanted"))


def claims_change(reply: str, *, implied: bool) -> bool:
    """With `implied`, also words such as "it was created", which after a question can be a plain answer."""
    kinds = ("claiming", "implying") if implied else ("claiming",)
    clauses = (clause for clause in re.split(CLAUSE_END, _normal(reply)) if not _words("hedging").search(clause))
    return any(_words(kind).search(clause) for clause in clauses for kind in kinds)


def removable(request: str, source: Index) -> set[str]:
    """The root module's resources and module calls that the request can be read as asking to remove."""
    wanted, spared = _sides(_normal(request))
    if not _words("removal").search(wanted):
        return set()
    blocks = [block for block in source.root.blocks if block.kind in ("resource", "module")]
    asked, kept = _tokens(wanted), _tokens(spared)
    fit = {block.address: _fit(block, asked) for block in blocks}
    chosen = [block for block in blocks if not 0 < _fit(block, kept) >= fit[block.address]]
    if _words("everything").search(wanted) or not any(fit.values()):
        return {block.address for block in chosen}
    best: dict[str, int] = {}
    for block in chosen:
        best[_kind(block)] = max(best.get(_kind(block), 0), fit[block.address])

    def is_meant(block: Block) -> bool:
        named_in_full = any(name <= asked for name in _names(block))
        return named_in_full or 0 < fit[block.address] == best[_kind(block)]

    return {block.address for block in chosen if is_meant(block)}


def removable_objects(request: str, addresses: set[str]) -> set[str]:
    """The Kubernetes objects, as KIND/NAMESPACE/NAME, that the request names for removal."""
    wanted, spared = _sides(_normal(request))
    if not _words("removal").search(wanted):
        return set()
    asked, kept, everything = _tokens(wanted), _tokens(spared), _words("everything").search(wanted)
    names = {address: _tokens(address.rpartition("/")[2]) for address in addresses}
    return {address for address, name in names.items() if (everything or name <= asked) and not name <= kept}


def asks_for_removal(request: str) -> bool:
    return bool(_words("removal").search(_sides(_normal(request))[0]))


def _sides(request: str) -> tuple[str, str]:
    """The words about what is to go, and those about what is to stay."""
    wanted, spared = [], []
    next_order = rf"\b(?:and|then|but)\s+(?={_words('removal').pattern})"
    clauses = re.sub(f"{CLAUSE_END}|{next_order}", "\n", _words("unwanted").sub(" remove ", request), flags=re.I)
    for clause in filter(None, map(str.strip, clauses.split("\n"))):
        sparing = _words("sparing").search(clause)
        cut = sparing.start() if sparing else len(clause)
        if _words("denying").search(clause) or _words("asking").match(clause):
            cut = 0
        wanted.append(clause[:cut])
        spared.append(clause[cut:])
    return "\n".join(wanted), "\n".join(spared)


def _tokens(text: str) -> set[str]:
    return {word.removesuffix("s") or word for word in re.findall(r"[a-z0-9]+", text.lower())}


def _kind(block: Block) -> str:
    if block.kind == "module":
        return block.string("source").rstrip("/").rpartition("/")[2]
    return "".join(block.labels[:1]).partition("_")[2]


def _names(block: Block) -> list[set[str]]:
    written = [*block.labels[-1:], *(block.string(name) for name in block.attributes if NAMING.fullmatch(name))]
    return [words for name in written if (words := _tokens(name) - _tokens(GENERIC) - _tokens(_kind(block)))]


def _fit(block: Block, words: set[str]) -> int:
    """How strongly the words point at the block. Its name says more than its kind."""
    kind = _tokens(_kind(block))
    kind |= _tokens(" ".join(said for word, said in _table()["kinds"].items() if _tokens(word) <= kind))
    return 2 * len(words & set[str]().union(*_names(block))) + bool(words & kind)
