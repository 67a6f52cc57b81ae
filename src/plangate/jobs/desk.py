"""What one worker has at hand."""

from pathlib import Path

from msgspec import Struct

from plangate.changes.service import Role, ServiceSettings
from plangate.connectors.forge import Comment, Forge, PullRef
from plangate.jobs.records import Record
from plangate.jobs.signing import Signer


class Desk(Struct, kw_only=True):
    role: Role
    settings: ServiceSettings
    forge: Forge  # as this role's account
    signer: Signer
    work: Path  # this process's own folder, for checkouts and providers
    store: Path | None = None  # shared by the plan and apply workers, and no others

    def say(self, ref: PullRef, text: str, record: Record, replacing: Comment | None = None) -> Comment:
        body = self.signer.sign(ref, text, record)
        return self.forge.edit_comment(ref, replacing.id, body) if replacing else self.forge.comment(ref, body)
