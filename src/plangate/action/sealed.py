"""Carries runs from one job to the next. Saved plans hold secrets, and whoever reads the code can read artifacts."""

import hashlib
import io
import os
import tarfile
from collections.abc import Iterable
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from plangate.changes.errors import InputError, Refused
from plangate.changes.stack import HOME, home_folder
from plangate.runs import audit

FORMAT = b"plangate sealed runs 1\n"
SHORTEST_KEY = 32
_NONCE = 12


class Seal:
    """`context` is bound into the encryption: what is sealed for one opens for no other."""

    def __init__(self, key: str, context: str) -> None:
        if len(key) < SHORTEST_KEY:
            remedy = "Store the output of this as a secret, and pass it as `key`:\nopenssl rand -base64 32"
            raise InputError("The key is missing or too short", f"It needs {SHORTEST_KEY} characters or more.", remedy)
        self._cipher = AESGCM(hashlib.sha256(key.encode()).digest())
        self._context = FORMAT + context.encode()

    def pack(self, repository: Path, runs: Iterable[str]) -> bytes:
        packed, nonce = io.BytesIO(), os.urandom(_NONCE)
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            for name in (audit.LOG, audit.HEAD, *(f"runs/{run}" for run in runs)):
                archive.add(repository / HOME / name, name)
        return FORMAT + nonce + self._cipher.encrypt(nonce, packed.getvalue(), self._context)

    def unpack(self, sealed: bytes, repository: Path) -> None:
        if (repository / HOME / audit.LOG).exists():
            detail = f"{HOME}/ has an audit log, which the plan job's would replace."
            raise Refused("This checkout already has runs", detail, "Apply in a fresh checkout.")
        content = sealed.removeprefix(FORMAT)
        try:
            packed = self._cipher.decrypt(content[:_NONCE], content[_NONCE:], self._context)
        except (InvalidTag, ValueError):
            detail = "They were altered, or sealed with another key or version, or in another attempt of the workflow."
            raise Refused("The plans cannot be opened", detail, "Give both jobs one key, and rerun all jobs.") from None
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            archive.extractall(home_folder(repository), filter="data")
