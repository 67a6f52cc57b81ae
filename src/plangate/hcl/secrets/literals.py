"""Finds the secrets that are written out in source, and hides them in a way that an edit can undo."""

import hashlib
import os
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

from plangate.core.errors import Refused
from plangate.hcl.index import Index
from plangate.hcl.modules import SUFFIXES, absolute
from plangate.hcl.secrets.in_calls import CallSecrets
from plangate.hcl.secrets.in_files import secrets_in_read_files
from plangate.hcl.syntax.blocks import Attribute, Block, File
from plangate.hcl.syntax.expressions import Expression, as_text
from plangate.hcl.syntax.parse import parse
from plangate.hcl.syntax.scanner_check import code_spans
from plangate.hcl.values.function_groups import CHOOSING, ENCODING, RESPELLING, SAME
from plangate.hcl.values.scopes import caller, given, is_marked, iterator
from plangate.hcl.var_files import nearby_var_files
from plangate.repo.private_files import is_var_file
from plangate.repo.tree import join
from plangate.secrets.harmless import STAND_INS
from plangate.secrets.in_text import is_secret_variable, is_value_of, secret_spans, secrets_in_text
from plangate.secrets.names import is_detail, login_details, names_secrets
from plangate.secrets.places import ValuePlace

_PLACEHOLDER = re.compile(r"__secret_[0-9a-f]{10}__")
_COMMENTED_OUT = re.compile(r'(?:#|//|/\*)[ \t]*([\w-]+)[ \t]*=[ \t]*"((?:[^"\\\n]|\\.){4,})"')
_PASSES_ON = SAME | CHOOSING | RESPELLING | ENCODING | {"base64decode", "bcrypt", "lookup"}
_Key = str | None  # None is any key
_ALL = (None,) * 8  # every item, at any likely depth
_Lead = tuple[str, Attribute, Expression, tuple[_Key, ...]]  # a module, where to look in it, and the keys to take


def secret_literals(index: Index, given: Iterable[File] = ()) -> set[str]:
    """The secrets, as values and as written, in source, the files that it reads, and `given` or nearby var files."""
    read = secrets_in_read_files(index) if type(index) is Index else set()
    return read | _written_secrets(index, given)


def _written_secrets(index: Index, given: Iterable[File] = ()) -> set[str]:
    tree = index.tree
    files = {file.name: file for file in index.values}
    files |= {path: parse(path, text) for path in nearby_var_files(index) if (text := tree.read(path))}
    return _search(index, [*files.values(), *given], index.files())


def file_literals(index: Index, path: str) -> set[str]:
    """The secrets in any one file of the repository: a template, a script, another stack's source or var file."""
    content = index.tree.read(path) or b""
    if is_var_file(path):
        return _search(index, [parse(path, content)], [])
    if path.endswith(SUFFIXES):
        return _written_secrets(Index(index.tree, *_loaded_as(path)))
    return set(secrets_in_text(content.decode(errors="replace")))


def one_per_module(paths: Iterable[str]) -> list[str]:
    """The paths with one source file for each module, since `file_literals` searches the whole module."""
    return list({_loaded_as(path) if path.endswith(SUFFIXES) else path: path for path in paths}.values())


def _loaded_as(path: str) -> tuple[str, str]:
    return join(path, ".."), "tofu" if ".tofu" in path else "terraform"


def hide(text: str, secrets: set[str]) -> str:
    """Put a placeholder for each secret. It stays the same within one process, and tells nothing of the secret."""
    present = sorted((secret for secret in secrets - STAND_INS if secret and secret in text), key=len, reverse=True)
    if not present:
        return text
    pattern = "|".join((_PLACEHOLDER.pattern, *map(_occurrence, present)))
    return re.sub(pattern, lambda match: placeholder(match[0]) if match[0] in secrets else match[0], text)


def restore(text: str, secrets: set[str]) -> str:
    """Undo `hide`. A placeholder that stands for nothing is refused, since it would take a real secret's place."""
    known = {placeholder(secret): secret for secret in secrets}
    for unknown in set(_PLACEHOLDER.findall(text)) - known.keys():
        remedy = "Read the file again, and copy each placeholder exactly."
        raise Refused("A hidden value is not known", f"{unknown} stands for nothing.", remedy)
    return _PLACEHOLDER.sub(lambda match: known[match[0]], text)


@cache
def _key() -> bytes:
    return os.urandom(16)


def placeholder(secret: str) -> str:
    digest = hashlib.blake2s(secret.encode(errors="replace"), key=_key(), digest_size=5).hexdigest()
    return f"__secret_{digest}__"


def _occurrence(secret: str) -> str:
    """A password such as `admin` is not hidden inside other words, nor where it is a name in the code."""
    plain = re.fullmatch(r"[a-z_]{1,16}|\w{1,5}", secret)
    return rf"(?<![\w.]){secret}(?!\w|[ \t]+=|\.\w)" if plain else re.escape(secret)


def _search(index: Index, var_files: list[File], sources: list[File]) -> set[str]:
    """Each file that is shown or quoted asks for this. An edited file is another `File`, so no answer goes stale."""
    if type(index) is not Index:  # a `Skim` does not list the files that it has yet to parse
        return _search_afresh(index, var_files, sources)
    modules = tuple((address, *module.files) for address, module in index.modules.items())
    if not (answer := _answers(modules, tuple(index.values), tuple(var_files), tuple(sources))):
        answer.append(_search_afresh(index, var_files, sources))
    return set(answer[0])


@lru_cache(maxsize=16)
def _answers(*_: object) -> list[set[str]]:
    return []


def _search_afresh(index: Index, var_files: list[File], sources: list[File]) -> set[str]:
    search = _Search(index, var_files)
    for file in (*var_files, *sources):
        search.found.update(_in_text_of(file))
    for file in var_files:
        for name, value in _COMMENTED_OUT.findall(file.text):
            if (variable := index.root.find(f"var.{name}")) and is_marked(variable):
                search.found.add(value)
        for attribute in file.attributes.values():
            search.attribute("", attribute, secret=False)
            search.found.update(search.calls.in_attribute("", attribute.name, attribute))
    for address, module in index.modules.items():
        for block in module.blocks:
            search.block(address, block)
    return search.found


def _in_text_of(file: File) -> set[str]:
    """The secrets in a file's strings and comments. Code after `password =` is an expression, and holds none."""
    text = file.text
    spans = list(secret_spans(text))
    code = code_spans(file.content) if spans and not file.error and not file.is_json else []
    found, offset, counted = set[str](), 0, 0
    for start, end in sorted(spans):
        offset, counted = offset + len(text[counted:start].encode()), start
        following = bisect_right(code, offset, key=lambda span: span[0])
        if not following or code[following - 1][1] <= offset:
            found.add(text[start:end])
    return found


class _Search:
    def __init__(self, index: Index, var_files: list[File]) -> None:
        self.index = index
        self.var_files = var_files
        self.calls = CallSecrets(index)
        self.found: set[str] = set()
        self.seen: set[tuple[str, tuple[_Key, ...]]] = set()

    def block(self, module: str, top: Block) -> None:
        if top.kind == "variable" and top.labels:
            marked = is_marked(top)
            if marked or is_value_of(top.labels[0]):
                self.trace(
                    module, None, Expression("name", "var"), (top.labels[0], *(_ALL if marked else ())), marked=marked
                )
            if names_secrets(top.labels[0]) and (default := top.attributes.get("default")):
                self.members(module, default, default.expression, ValuePlace(top.labels[0]))
        for block in (top, *top.walk()):
            for name, attribute in block.attributes.items():
                self.attribute(module, attribute, secret=name in ("value", "data") and _holds_secret(block))
        self.found.update(self.calls.in_block(module, top))

    def attribute(self, module: str, attribute: Attribute, *, secret: bool) -> None:
        if secret or is_value_of(attribute.name):
            self.trace(module, attribute, attribute.expression, (None,) if secret else ())
        if names_secrets(attribute.name):
            self.members(module, attribute, attribute.expression, ValuePlace(attribute.name))
        if "{" not in attribute.text and "sensitive" not in attribute.text:
            return
        for part in attribute.expression.walk():
            if part.kind == "call" and part.value == "sensitive" and part.parts:
                self.trace(module, attribute, part.parts[0], _ALL, marked=True)
            elif part.kind == "object":
                fields = {key.value: value for key, value in part.pairs() if isinstance(key.value, str)}
                label = next((fields[key].value for key in ("name", "key", "Name") if key in fields), None)
                for key, value in fields.items():
                    name = label if key.lower() == "value" and isinstance(label, str) else key
                    if is_value_of(name) or (value.kind == "literal" and is_secret_variable(name, str(value.value))):
                        self.trace(module, attribute, value, ())
                    if names_secrets(key):
                        self.members(module, attribute, value, ValuePlace(key))

    def members(self, module: str, attribute: Attribute, expression: Expression, place: ValuePlace) -> None:
        """Take what is written in a map or a list of secrets, such as `passwords` or `api_keys`."""
        if expression.kind == "object":
            items = [(place.enter(None, as_text(key.value or "")), item) for key, item in expression.pairs()]
        elif expression.kind == "tuple":
            items = [(place.enter(None, 0), item) for item in expression.parts]
        elif expression.kind == "call" and expression.value in _PASSES_ON and expression.value != "lookup":
            items = [(place, part) for part in expression.parts]
        elif expression.kind == "literal":
            items = []
            if place.among_secrets and place.says_secret(as_text(expression.value)):
                self.take(attribute, expression, marked=False)
        else:
            items = []
            if place.among_secrets and not is_detail(place.name):
                self.trace(module, attribute, expression, ())
        for inner, item in items:
            if inner.among_secrets or inner is place:
                self.members(module, attribute, item, inner)

    def trace(
        self,
        module: str,
        attribute: Attribute | None,
        start: Expression,
        keys: tuple[_Key, ...],
        *,
        marked: bool = False,
    ) -> None:
        """Take every literal that can become the value at these keys."""
        pending = [(module, attribute, start, keys)]
        while pending:
            module, attribute, expression, keys = pending.pop()
            base, steps = expression.traversal()
            keys = (*(as_text(step.value) if step.kind == "literal" else None for step in steps), *keys)[:16]
            if base.kind == "name":
                pending += self.definitions(module, base.value, keys)
                pending += self.collections(module, attribute, base.value, keys) if attribute else ()
            elif base.kind == "literal" and attribute:
                self.take(attribute, base, marked)
            else:
                pending += [(module, attribute, *inner) for inner in _carriers(base, keys)]

    def definitions(self, module: str, root: str, keys: tuple[_Key, ...]) -> Iterator[_Lead]:
        if root == "module" and len(keys) > 1:
            module, root, keys = absolute(module, f"module.{keys[0]}"), "output", keys[1:]
        block = self.index.find(address := absolute(module, f"{root}.{keys[0]}")) if keys else None
        if block is None or root not in ("var", "local", "output") or (address, keys) in self.seen:
            return
        self.seen.add((address, keys))
        places = [(module, block.attributes.get("default" if root == "var" else "value"))]
        if root == "var" and module:
            places.append((caller(self.index, module)[0], given(self.index, module, block.labels[0])))
        elif root == "var":
            places += [("", file.attributes.get(block.labels[0])) for file in self.var_files]
        yield from ((where, value, value.expression, keys[1:]) for where, value in places if value)

    def collections(self, module: str, attribute: Attribute, name: str, keys: tuple[_Key, ...]) -> Iterator[_Lead]:
        """What a loop's name takes its items from: in a `for`, a `for_each` or a `dynamic` block."""
        if name in ("var", "local", "module") or (mark := (f"{module} {attribute!r} {name}", keys)) in self.seen:
            return
        self.seen.add(mark)
        for part in attribute.expression.walk():
            if part.kind == "for" and part.value.item == name:
                yield module, attribute, part.parts[0], (None, *keys)
        tops = self.index.modules[module].blocks if keys[:1] == ("value",) else ()
        for top in (top for top in tops if top.file == attribute.file and top.start <= attribute.start < top.end):
            for block in (top, *top.walk()):
                source = block.attributes.get("for_each")
                if source and name == ("each" if block is top else iterator(block)):
                    yield module, source, source.expression, (None, *keys[1:])

    def take(self, attribute: Attribute, literal: Expression, marked: bool) -> None:
        if literal.value is None or isinstance(literal.value, bool) or attribute.file.startswith("/"):
            return
        value = as_text(literal.value)
        if not (marked or is_value_of("secret", value)) or (value.isdigit() and len(value) < 4):
            return
        written = attribute.content[literal.start : literal.end].decode(errors="replace")
        lines = (
            written.splitlines()[1:-1] if written.startswith("<<") else [written.removeprefix('"').removesuffix('"')]
        )
        if attribute.file.endswith(".json") and not written.startswith('"'):
            lines = []  # a part of a template in JSON has no place of its own
        self.found.update([value] if len(value.strip()) > 3 else ())
        # A diff puts a sign before each line, so each is a secret of its own.
        self.found.update(line.strip() for line in (*lines, *value.splitlines()) if re.search(r"\w.*\w", line))


def _carriers(expression: Expression, keys: tuple[_Key, ...]) -> Iterator[tuple[Expression, tuple[_Key, ...]]]:
    """The parts that can end up in the value."""
    kind, parts = expression.kind, expression.parts
    if kind == "object" and keys:
        pairs = list(expression.pairs())
        details = login_details([key.value for key, _ in pairs if isinstance(key.value, str)])
        wanted = (item for key, item in pairs if key.value == keys[0] or (keys[0] is None and key.value not in details))
        yield from ((item, keys[1:]) for item in wanted)
    elif kind == "tuple":
        yield from ((part, keys[1:]) for part in parts)
    elif kind == "for":
        yield parts[2], keys[1:]
    elif kind == "conditional":
        yield from ((part, keys) for part in parts[1:])
    elif kind == "template":  # not the `Bearer ` or the `://` around a secret
        yield from ((part, ()) for part in parts if part.kind != "literal" or re.fullmatch(r"[^\s/:]{6,}", part.value))
    elif kind == "call" and expression.value == "lookup" and len(parts) > 1:
        yield parts[0], (parts[1].value if parts[1].kind == "literal" else None, *keys)
        yield from ((part, keys) for part in parts[2:])
    elif kind == "call" and expression.value in _PASSES_ON:
        yield from ((part, _ALL if expression.value.endswith("encode") else keys) for part in parts)


def _holds_secret(block: Block) -> bool:
    """Whether the block's `value` or `data` is a secret, by what the block is or by the name beside it."""
    if block.kind == "output":
        return block.literal("sensitive") is True or is_value_of("".join(block.labels))
    kind = block.labels[0] if block.kind == "resource" and block.labels else block.kind
    if re.search(r"(secret|sensitive)(_v1)?$", kind):
        return True
    if "value" not in block.attributes:
        return False
    label = block.attributes.get("name") or block.attributes.get("key")
    return block.string("type") == "SecureString" or (label is not None and is_value_of(label.text))
