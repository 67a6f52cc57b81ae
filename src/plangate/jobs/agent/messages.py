"""What the code role asks of the plan role, and how that travels. Temporal stores it, so it is encrypted."""

import hashlib
import zlib
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from plangate.connectors.forges.base import PullRef
from plangate.core.diagnostic import Diagnostic, Failed
from plangate.core.errors import PlangateError, Refused
from plangate.core.plan import Resource
from plangate.core.reports.check import CheckReport
from plangate.core.review import Review
from plangate.hcl.module_manual import Part
from plangate.jobs.store.signer import Signer
from plangate.runs.cipher import Cipher

T = TypeVar("T")
Files = dict[str, bytes | None]  # None deletes
Planner = Callable[[bytes], bytes]  # a sealed question in, a sealed answer out
FORMAT = b"plangate question 1\n"
MAX_BYTES = 1_400_000  # Temporal carries 2 MB, and a message travels as base64
MAX_UNPACKED = 64 << 20


class Look(Struct, tag=True):
    """Asks, before the model reads these files, what in them copies a secret that the code role cannot know."""

    paths: list[str]
    first: bool = False  # of a turn, so the state is read again


class Looked(Struct):
    program: str
    secrets: list[str]  # only text that is in those files, which the code role has already


class AskFormat(Struct, tag="Format"):
    name: str
    text: str
    like: bytes  # enough of the file that it replaces to show its line ends


class AskValidate(Struct, tag="Validate"):
    pass


class AskPlan(Struct, tag="Plan"):
    pass


class Tried(Struct):
    review: Review
    checks: CheckReport
    lock: bytes | None  # the lock file, if the source needs another than the branch has
    untouched: list[str] = []  # the planned changes that the branch and the edits do not account for


class AskDetail(Struct, tag="Detail"):
    address: str


class Existing(Struct, tag=True):
    pass


class Listed(Struct):
    resources: list[Resource]
    outputs: dict[str, Any]


class AskSchema(Struct, tag="Schema"):
    kind: str
    name: str


class AskManual(Struct, tag="Manual"):
    address: str
    part: Part


class TypeNames(Struct, tag=True):
    kind: str


Asked = Look | AskFormat | AskValidate | AskPlan | AskDetail | Existing | AskSchema | AskManual | TypeNames


class StackAtHead(Struct, frozen=True, kw_only=True):
    ref: PullRef
    head: str
    start: str  # the commit that the edits lie over: the head, or the base where the work is done again
    stack: str
    folder: str = ""  # given for a stack that the base may not have yet


class PlanRoleQuestion(Struct):
    """A question to the plan role. Each is whole, so that any plan worker can answer it."""

    place: StackAtHead
    files: Files
    asked: Asked


class Overtaken(Exception):
    """Raised when the pull request has changed since the work began. It is no error that a model could mend."""


class Fault(Struct):
    summary: str
    detail: str = ""
    remedy: str = ""
    diagnostics: list[Diagnostic] | None = None

    def error(self) -> PlangateError:
        if self.diagnostics is None:
            return Refused(self.summary, self.detail, self.remedy)
        return Failed(self.summary, self.diagnostics, self.remedy)


class PlanRoleAnswer(Struct):
    result: Any = None
    fault: Fault | None = None
    overtaken: str = ""


class Envelope:
    """Encrypts questions and answers. An answer is bound to its question, so none can stand in for another."""

    def __init__(self, signer: Signer) -> None:
        self._cipher = Cipher(signer.hash("questions"))

    def seal(self, value: PlanRoleQuestion | PlanRoleAnswer, answering: bytes = b"") -> bytes:
        content = msgspec.json.encode(value)
        sealed = FORMAT + self._cipher.seal(zlib.compress(content, 3), _context(answering))
        if len(sealed) > MAX_BYTES or len(content) > MAX_UNPACKED:
            raise _too_large()
        return sealed

    def open(self, sealed: bytes, kind: type[T], answering: bytes = b"") -> T:
        if len(sealed) > MAX_BYTES:
            raise _too_large()
        packed = self._cipher.open(sealed[len(FORMAT) :], _context(answering)) if sealed.startswith(FORMAT) else None
        try:
            return msgspec.json.decode(zlib.decompressobj().decompress(packed or b"", MAX_UNPACKED), type=kind)
        except (zlib.error, msgspec.DecodeError):
            detail = "It was altered, or sealed with another key or by another version."
            remedy = "Run one version of plangate in every role, with the same PLANGATE_RECORD_KEY."
            raise Refused("A message between the code and plan roles cannot be read", detail, remedy) from None


def _context(question: bytes) -> bytes:
    return FORMAT + hashlib.sha256(question).digest()


def _too_large() -> Refused:
    detail = f"A message between the code and plan roles may take {MAX_BYTES / 1e6} MB, compressed."
    return Refused("That is too large to pass on", detail, "Change less at a time, or split the stack.")
