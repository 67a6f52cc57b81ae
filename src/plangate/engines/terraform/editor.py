"""Lets a model read and edit a root module's files."""

import os
import posixpath
from collections.abc import Collection
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from plangate.core.diagnostic import Failed
from plangate.core.errors import Refused
from plangate.core.kind import Kind
from plangate.engines.base import Files, Planned
from plangate.engines.editor import MAX_FILE_BYTES, Editor
from plangate.engines.recognition import has_source
from plangate.engines.terraform.var_file_view import VarFileView, kept_as_secrets
from plangate.hcl.index import Index
from plangate.hcl.modules import FORMATTED
from plangate.hcl.secrets.literals import file_literals, hide, one_per_module, restore, secret_literals
from plangate.hcl.syntax.comments import legible, with_old_comments
from plangate.hcl.syntax.edits import with_old_layout
from plangate.hcl.syntax.grammar import BOM
from plangate.hcl.syntax.parse import parse
from plangate.hcl.syntax.render import render
from plangate.hcl.unread import insist_on_text
from plangate.hcl.var_files import gives_values, unloaded_var_files
from plangate.repo.documents import documents
from plangate.repo.private_files import readable
from plangate.repo.tree import Folder, is_outside, join
from plangate.secrets.in_text import secret_spans
from plangate.secrets.masking import Masked
from plangate.toolchain.sandbox import REGION
from plangate.vetting import proposals, write_checks
from plangate.vetting.blocks import vet_values
from plangate.vetting.held import Held


class TerraformEditor(Editor):
    _cleared_modules: tuple[Held, ...] = ()  # they stay so, even if the write that called one then fails

    def begin(self) -> None:
        """Start editing. A folder with no source gets a provider file."""
        insist_on_text(self.index)
        if self.stack.kind is Kind.TERRAFORM and not has_source(self.stack.folder):
            region = "" if self.stack.sandbox else os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
            self.start = {join(self.stack.path, "providers.tf"): provider_file(region)}
        self.secrets.add(kept_as_secrets(self.index))
        super().begin()

    def path_of(self, name: str) -> str:
        return write_checks.reachable(self.index, name)

    def documents(self) -> list[str]:
        return [posixpath.relpath(path, self.stack.path) for path in self._documents()]

    def diff(self) -> Masked:
        return self._diff(self.proposal, self.index)

    def _diff(self, files: Files, index: Index) -> Masked:
        for path in one_per_module(files):
            self.secrets.add(file_literals(self.original, path) | file_literals(index, path))
        real = Folder(self.stack.root)
        before = {path: self.found[path] if path in self.found else real.read(path) for path in files}
        copied = {path for path in self.trusted & files.keys() if before[path] is None}
        after = {path: content for path, content in files.items() if path not in copied}
        for path in [path for path in after if gives_values(index, path)]:
            before[path], shown = VarFileView(self.stack.root, self.original, index, path).compared(before[path])
            after[path] = None if after[path] is None else shown
        secrets = self.engine.learn_secrets()
        own = proposals.masked_diff({path: before[path] for path in after}, after, secrets)
        folders = sorted(set(map(posixpath.dirname, copied)))
        return secrets.scrub(own + "".join(f"Copied unchanged from the catalog: {folder}/\n" for folder in folders))

    def untouched(self, planned: Planned, requested: Collection[str]) -> list[str]:
        return proposals.untouched(self.original, self.engine.index, self.proposal, planned.plan)

    def roots(self) -> list[tuple[Index, Index]]:
        return [(self.engine.index, self._index_with({}))]

    def facts(self) -> dict[str, str]:
        providers = [f"{source} {', '.join(versions)}".strip() for source, versions in self.index.providers().items()]
        return super().facts() | {"providers": "; ".join(providers) or "none yet"}

    def _documents(self) -> list[str]:
        folders = [self.stack.path, *(module.folder for module in self.index.distinct() if not module.remote)]
        paths = documents(self.index.tree, [folder for folder in folders if not is_outside(folder)])
        return [path for path in paths if readable(path)]

    def _readable(self, name: str) -> str:
        if (path := join(self.stack.path, name)) in self._documents():
            return write_checks.insist_on_readable(self.index, name, path)
        return self.path_of(name)

    def _var_file(self, path: str) -> VarFileView | None:
        """The view of a var file, also of one that a link leads to."""
        if gives_values(self.index, path) or gives_values(self.index, self.index.tree.follow(path)[0] or path):
            return VarFileView(self.stack.root, self.original, self.index, path)
        return None

    def _shown(self, name: str, path: str, content: bytes) -> str:
        if len(content) > MAX_FILE_BYTES or b"\0" in content:
            raise Refused("That file is not read", f"{name} is not text, or is over 1 MB.", "Work from the source.")
        write_checks.insist_on_known_secrets(self.index, path)
        if path.endswith((".tf", ".tofu")) and not parse(path, content).error:
            content = legible(content)
        try:
            text = content.decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeDecodeError:  # an edit would lose what could not be decoded
            raise Refused("That file is not read", f"{name} is not UTF-8 text.", "Have it saved as UTF-8.") from None
        view = self._var_file(path)
        hidden = self._hidden(path)
        if path in self._documents() and not write_checks.uses(self.index, path):
            # Here `PASSWORD=a.b` is no expression. It may be one in source, so it is hidden in this file alone.
            hidden |= {text[start:end] for start, end in secret_spans(text, is_code=False)}
        return hide(view.shown() if view else text, hidden)

    def _hidden(self, path: str) -> set[str]:
        if Folder(self.stack.root).exists(path):
            self.engine.learn_secrets_in(path)
        if path.endswith((".yaml", ".yml")):  # a manifest may lie beside the source
            from plangate.engines.kubernetes.hidden import literals

            self.secrets.add(literals("manifests", {path: self.index.tree.read(path) or b""}))
        self.secrets.add(written := secret_literals(self.index) | file_literals(self.index, path))
        return written | self.secrets.values()

    def _written(self, name: str, text: str | None, *, trusted: bool) -> tuple[str, bytes | None]:
        path = self._writable(name, trusted=trusted)
        view = self._var_file(path)
        if view and self.index.tree.exists(path):
            self.read(name)  # what cannot be shown cannot be replaced either
        if text is None:
            if view:
                view.insist_on_removable(self._hidden(path))
            return path, None
        if len(text) > MAX_FILE_BYTES:
            raise Refused("The file is too large", f"{name} is over 1 MB.", "Split it into several files.")
        old = self.index.tree.read(path) or b""
        # Only a secret that this file held comes back, so a placeholder cannot carry one elsewhere.
        text = restore(text, {secret for secret in self._hidden(path) if secret.encode() in old})
        if view:
            text = view.written(text, self._hidden(path))
        if trusted:
            return path, text.encode()
        if not path.endswith(FORMATTED):
            return path, self.engine.formatted(name, text, old)
        return path, with_old_comments(old, self._formatted_where_edited(name, text, legible(old)))

    def _writable(self, name: str, *, trusted: bool) -> str:
        return write_checks.writable(self.index, self.original, name, trusted=trusted)

    def _formatted_where_edited(self, name: str, text: str, old: bytes) -> bytes:
        formatted = partial(self.engine.formatted, name, like=old)
        whole = formatted(text)
        if not old.strip() or whole.removeprefix(BOM).replace(b"\r\n", b"\n") == text.encode():
            return whole
        with suppress(Failed):  # the old text does not parse
            narrow = with_old_layout(old, formatted(old.decode()), whole)
            # Layout counts in a heredoc, so the lines that were kept must be shown to mean the same.
            if narrow == whole or formatted(narrow.decode()) == whole:
                return narrow
        return whole

    def _insist_on_allowed(self, new: Files, removing: Collection[str], *, trusted: bool) -> None:
        files = {**self.files, **new}
        proposed = self._index_with(files)
        write_checks.insist_on_nothing_dropped(self.original, self.index, proposed, removing)
        write_checks.insist_on_versions(self.original, proposed)
        if not trusted:
            self._insist_on_cleared(files)

    def _insist_on_cleared(self, files: Files) -> None:
        """Vet the files, and put what is held to the person. Clearing a module brings its own source to be vetted."""
        cleared = list(self._cleared_modules)
        proposed = self._index_with(files)
        unloaded = [path for path in unloaded_var_files(proposed) if path in files]
        later = [found for path in unloaded for found in vet_values(self.index, proposed, path)]
        while held := self.engine.vet(self.index.tree, files, cleared=cleared) or sorted({*later} - {*cleared}):
            held = [found for found in held if not found.until_installed] or held
            write_checks.insist_on_vetted([found for found in held if not found.clearable or found in cleared])
            if not (agreed := self.ask_to_clear(held, self._to_read(held, files))):
                who = "Nobody is there to clear it." if agreed is None else "The person did not clear it."
                write_checks.insist_on_vetted(held, f"{who} Do without it, or say why it is needed.")
            cleared += held
            self._cleared_modules += tuple(found for found in held if found.module_source)

    def _to_read(self, held: list[Held], files: Files) -> str:
        """Every edit so far, since a held block may run any of them, and the held blocks that are not among those."""
        index = self._index_with(files)
        blocks = {found.block: block for found in held if found.block and (block := index.find(found.block))}
        others = [f"{address}:\n{block.text}" for address, block in blocks.items() if block.file not in files]
        diff = self._diff(files, index)  # which learns the secrets of these files
        masked = [path for path in files.keys() - self.trusted if self._writes_masked(path, files[path] or b"")]
        if masked or self.secrets.found_in("\n".join(others)) - secret_literals(self.original):
            why = f"Some of {min(masked, default='it')} looks like a secret, so nobody can read and clear it."
            remedy = f"{why} Take any secret from a sensitive variable."
            write_checks.insist_on_vetted([replace(found, remedy=remedy) for found in held])
        return "\n".join([diff, *others])

    def _writes_masked(self, path: str, content: bytes) -> bool:
        """Whether masking hides some of what was written. A command could pass unread by looking like a password."""
        old, new = (version.decode(errors="replace") for version in (self.original.tree.read(path) or b"", content))
        return any(new.count(new[start:end]) > old.count(new[start:end]) for start, end in self.secrets.spans(new))

    def _used(self) -> set[str]:
        folders = {module.folder for module in self.index.distinct()}
        copied = {path for path in self.trusted & self.files.keys() if posixpath.dirname(path) in folders}
        values = {path for path in self.files if write_checks.is_own_var_file(self.index, path)}
        return copied | values | {path for path in self.files if write_checks.uses(self.index, path)}


def provider_file(region: str | None) -> bytes:
    return f"""\
terraform {{
  required_providers {{
    aws = {{
      source  = "hashicorp/aws"
      version = "~> 6.0"
    }}
  }}
}}

provider "aws" {{
  region = {render(region or REGION)}
}}
""".encode()
