"""Lets a model read and edit a root module's files."""

import os
import posixpath
from collections.abc import Collection
from contextlib import suppress
from functools import partial

from plangate.core.diagnostic import Failed
from plangate.core.errors import Refused
from plangate.core.kind import Kind
from plangate.engines.base import Files, Planned
from plangate.engines.editor import MAX_FILE_BYTES, Editor
from plangate.engines.recognition import has_source
from plangate.hcl.index import Index
from plangate.hcl.modules import FORMATTED
from plangate.hcl.secrets.literals import file_literals, hide, one_per_module, restore, secret_literals
from plangate.hcl.syntax.comments import legible, with_old_comments
from plangate.hcl.syntax.edits import with_old_layout
from plangate.hcl.syntax.grammar import BOM
from plangate.hcl.syntax.parse import parse
from plangate.hcl.syntax.render import render
from plangate.hcl.unread import insist_on_text
from plangate.repo.tree import Folder, join
from plangate.secrets.masking import Masked
from plangate.toolchain.sandbox import REGION
from plangate.vetting import proposals, write_checks


class TerraformEditor(Editor):
    def begin(self) -> None:
        """Start editing. A folder with no source gets a provider file."""
        insist_on_text(self.index)
        if self.stack.kind is Kind.TERRAFORM and not has_source(self.stack.folder):
            region = "" if self.stack.sandbox else os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
            self.start = {join(self.stack.path, "providers.tf"): provider_file(region)}
        super().begin()

    def path_of(self, name: str) -> str:
        return write_checks.reachable(self.index, name)

    def diff(self) -> Masked:
        for path in one_per_module(self.proposal):
            self.secrets.add(file_literals(self.original, path) | file_literals(self.index, path))
        copied = {path for path in self.trusted & self.proposal.keys() if self.found[path] is None}
        after = {path: content for path, content in self.proposal.items() if path not in copied}
        secrets = self.engine.learn_secrets()
        own = proposals.masked_diff({path: self.found[path] for path in after}, after, secrets)
        folders = sorted(set(map(posixpath.dirname, copied)))
        return secrets.scrub(own + "".join(f"Copied unchanged from the catalog: {folder}/\n" for folder in folders))

    def untouched(self, planned: Planned, requested: Collection[str]) -> list[str]:
        return proposals.untouched(self.original, self.engine.index, self.proposal, planned.plan)

    def roots(self) -> list[tuple[Index, Index]]:
        return [(self.engine.index, self._index_with({}))]

    def facts(self) -> dict[str, str]:
        providers = [f"{source} {', '.join(versions)}".strip() for source, versions in self.index.providers().items()]
        return super().facts() | {"providers": "; ".join(providers) or "none yet"}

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
        return hide(text, self._hidden(path))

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
        if text is None:
            return path, None
        if len(text) > MAX_FILE_BYTES:
            raise Refused("The file is too large", f"{name} is over 1 MB.", "Split it into several files.")
        old = self.index.tree.read(path) or b""
        # Only a secret that this file held comes back, so a placeholder cannot carry one elsewhere.
        text = restore(text, {secret for secret in self._hidden(path) if secret.encode() in old})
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
            write_checks.insist_on_vetted(self.engine.vet(self.index.tree, files))

    def _used(self) -> set[str]:
        folders = {module.folder for module in self.index.distinct()}
        copied = {path for path in self.trusted & self.files.keys() if posixpath.dirname(path) in folders}
        return copied | {path for path in self.files if write_checks.uses(self.index, path)}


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
