"""A var file as a model sees and edits it. A value that it may not see is replaced whole, and put back by its key."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from plangate.core.errors import Refused
from plangate.hcl.index import Index
from plangate.hcl.secrets.literals import hide
from plangate.hcl.syntax.blocks import Attribute, File
from plangate.hcl.syntax.parse import parse
from plangate.hcl.values.scopes import is_marked
from plangate.hcl.var_files import is_named_for_secrets
from plangate.repo.work_tree import ignored
from plangate.secrets.harmless import is_harmless
from plangate.vetting.files import syntax

HIDDEN = "__hidden__"
_QUOTED = f'"{HIDDEN}"'
_SHORTEST = 10
_KEEP = "Keep each placeholder where it is, and edit the other values. Only the person changes a secret, by hand."


class VarFileView:
    def __init__(self, root: Path, original: Index, current: Index, path: str) -> None:
        """`original` is the stack before any edit, so that no edit of the source can bring a value into view."""
        self._path, self._file = path, parse(path, current.tree.read(path) or b"")
        real = original.tree.follow(path)[0] or path
        found = parse(path, original.tree.read(path) or b"").attributes.keys()
        named_for_secrets = is_named_for_secrets(path) or is_named_for_secrets(real)
        self._keys_only = named_for_secrets or bool(ignored(root, {path, real}))
        variables = [block for index in (original, current) for block in index.root.of("variable") if block.labels]
        self._secret = {block.labels[0] for block in variables if is_marked(block)}
        self._secret |= found if named_for_secrets else set()
        # Nothing here says whether the value of another stack's variable is a secret.
        unknown = {key for key in found if self._keys_only or not original.root.find(f"var.{key}")}
        self._withheld = self._secret | unknown
        self._hidden = self._withheld & self._file.attributes.keys()

    def shown(self) -> str:
        """The text to show. Secrets inside the values that remain are still to be hidden."""
        if _has_strays(self._file):
            detail = f"{self._path} has a block or sets a variable twice, so its secrets cannot be told from the rest."
            raise Refused("That var file is not read", detail, "Say that a person has to correct it.")
        if not self._keys_only:
            return _spliced(self._file, dict.fromkeys(self._hidden, _QUOTED))
        return self._listed({key: _QUOTED if key in self._hidden else at.text for key, at in self._values.items()})

    def compared(self, before: bytes | None) -> tuple[bytes | None, bytes]:
        """Both sides of a diff with that version of the file. A hidden value shows only if the edit wrote it."""
        earlier = parse(self._path, before or b"")
        old = {key: at.text for key, at in earlier.attributes.items()}
        new = {key: _QUOTED if at.text == old.get(key) else at.text for key, at in self._values.items()}
        if self._keys_only:
            return before and self._listed(dict.fromkeys(old, _QUOTED)).encode(), self._listed(new).encode()
        then = _spliced(earlier, dict.fromkeys(self._withheld & old.keys(), _QUOTED))
        return before and then.encode(), _spliced(self._file, {key: new[key] for key in self._hidden}).encode()

    def written(self, text: str, secrets: set[str]) -> str:
        """The whole file for an edit of what was shown. It refuses one that changes, moves or copies a secret."""
        edited = parse(self._path, text.encode())
        if edited.error or _has_strays(edited):
            why = edited.error or "it has a block, or sets a variable twice"
            detail = f"{self._path}:{edited.error_line or 1}: {why}."
            raise Refused("The var file is not valid", detail, "Nothing was written. Give each variable one value.")
        kept = {key for key, at in edited.attributes.items() if at.text == _QUOTED and key in self._hidden}
        given = {key: at.text for key, at in edited.attributes.items() if key not in kept}
        if stray := [key for key, value in given.items() if HIDDEN in value]:
            raise Refused("A hidden value cannot be moved", f"{HIDDEN} stands for nothing in {stray[0]}.", _KEEP)
        touched = given.keys() | (self._values.keys() - kept)
        # By key and not by value, so that a refusal never confirms a guess at one.
        locked = self._secret | {key for key in self._hidden if _holds(self._values[key].text, secrets)}
        self._refuse(touched & locked)
        if self._keys_only:
            if dropped := sorted(self._hidden - edited.attributes.keys()):
                detail = f"That would drop {', '.join(dropped)} from {self._path}, and git may have no copy."
                raise Refused("A hidden value is not dropped", detail, "Keep each key. A person has to remove one.")
            whole = self._merged(given, kept)
        else:
            whole = _spliced(edited, {key: self._values[key].text for key in kept})
        result = parse(self._path, whole.encode())
        self._insist_on_values(result, given | {key: self._values[key].text for key in kept})
        earlier = parse(self._path, _spliced(self._file, {}).encode())  # with the same line ends as the result
        old, new = (Counter(_secret_places(file, secrets)) for file in (earlier, result))
        self._refuse({place[0] for place in (old - new) + (new - old)})
        return whole

    def insist_on_removable(self, secrets: set[str]) -> None:
        """Refuse to delete what the model has not seen, and git may not have."""
        if self._keys_only or self._hidden or _holds(self._file.text, secrets):
            remedy = "Leave it, and say that a person has to remove it."
            raise Refused(
                "That var file is not removed", f"{self._path} holds values that are hidden from you.", remedy
            )

    @property
    def _values(self) -> dict[str, Attribute]:
        return self._file.attributes

    def _insist_on_values(self, result: File, wanted: Mapping[str, str]) -> None:
        """A heredoc with a comment after its marker runs on, and would take in the hidden lines below it."""
        found = {key: at.text.split() for key, at in result.attributes.items()}
        is_broken = any(syntax(result)) and not any(syntax(self._file))
        if is_broken or found != {key: text.split() for key, text in wanted.items()}:
            remedy = "Nothing was written. Put each variable on a line of its own, and use no heredoc."
            raise Refused("The var file is not valid", f"{self._path} would not read as you wrote it.", remedy)

    def _refuse(self, keys: set[str]) -> None:
        if keys:
            detail = f"That would change, move or copy one in {self._path}: {', '.join(sorted(keys))}."
            raise Refused("A secret stays as it is, so nothing was written", detail, _KEEP)

    def _listed(self, values: Mapping[str, str]) -> str:
        if self._file.is_json:
            return "{\n" + ",\n".join(f"  {json.dumps(key)}: {value}" for key, value in values.items()) + "\n}\n"
        return "".join(f"{key} = {value}\n" for key, value in values.items())

    def _merged(self, given: Mapping[str, str], kept: set[str]) -> str:
        """The file with these values, and with the comments that were never shown."""
        if self._file.is_json:
            return self._listed({key: at.text for key, at in self._values.items() if key in kept} | dict(given))
        text = _spliced(self._file, {key: given.get(key) for key in self._values.keys() - kept})
        added = self._listed({key: value for key, value in given.items() if key not in self._values})
        return f"{text}\n{added}" if added and text and not text.endswith("\n") else text + added


def kept_as_secrets(index: Index) -> Iterator[str]:
    """The texts in loaded files that are named for secrets. A short one is too likely a word that stands elsewhere."""
    files = [file for file in index.values if is_named_for_secrets(file.name)]
    pending = [at.literal for file in files for at in file.attributes.values()]
    for value in pending:
        if isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
        elif isinstance(value, str) and len(value) >= _SHORTEST and not is_harmless(value):
            yield value


def _has_strays(file: File) -> bool:
    """Whether the file has values that no key leads to: in a block, or under a key that comes again."""
    if file.blocks or not file.attributes:
        return bool(file.blocks)
    if file.is_json:
        keys = json.loads(file.text.removeprefix("\ufeff"), object_pairs_hook=lambda pairs: [key for key, _ in pairs])
        return len(keys) != len(set(keys))
    return bool(parse(file.name, _spliced(file, dict.fromkeys(file.attributes)).encode()).attributes)


def _spliced(file: File, values: Mapping[str, str | None]) -> str:
    """The file's text with other values for these keys. None takes the key out."""
    content = file.legible
    for attribute in sorted((file.attributes[key] for key in values), key=lambda at: -at.start):
        value, rest = values[attribute.name], content[attribute.end :]
        if value is None:
            content = content[: attribute.start] + re.sub(rb"\A[ \t]*\r?\n", b"", rest)
        else:
            content = content[: attribute.value_start] + value.encode() + rest
    return content.decode("utf-8-sig").replace("\r\n", "\n")


def _holds(text: str, secrets: set[str]) -> bool:
    return hide(text, secrets) != text


def _secret_places(file: File, secrets: set[str]) -> Iterator[tuple[str, ...]]:
    """Each text that holds a secret, after the keys that lead to it. A list's order does not count."""
    pending: list[tuple[tuple[str, ...], Any]] = [((key,), at.literal) for key, at in file.attributes.items()]
    for keys, value in pending:
        if isinstance(value, dict):
            pending += [((*keys, str(key)), item) for key, item in value.items()]
            pending += [((*keys, "(a key)"), key) for key in value]
        elif isinstance(value, list):
            pending += [(keys, item) for item in value]
        elif _holds(str(value), secrets):
            yield *keys, str(value)
    yield from (("its text", mark) for mark in re.findall(r"__secret_\w{10}__", hide(file.text, secrets)))
