"""Puts held source before the person, who may clear it for one run."""

import getpass
import time
from collections.abc import Sequence

from plangate.core.person import Person
from plangate.runs.store import Run
from plangate.secrets.masking import Secrets, own_words
from plangate.vetting.held import Held

_RISK = (
    "Planning runs source with your credentials, before any approval. A provider, module or data type that you clear "
    "stays allowed for the rest of this run."
)


class Clearance:
    """Asks the person at the terminal or in the browser. With nobody there, nothing is cleared."""

    def __init__(self, person: Person, run: Run, secrets: Secrets) -> None:
        self._person, self._run, self._secrets = person, run, secrets
        self._declined: set[str] = set()
        self.notes: list[str] = []  # for the card: what was cleared
        self.waited = 0.0  # seconds that the person took

    def ask(self, held: Sequence[Held], source: str) -> bool | None:
        """Whether the person clears all that is held, having read `source`. None if nobody is there.

        What they have declined once is not put to them again.
        """
        reasons = {found.reason for found in held}
        if reasons & self._declined:
            return False
        scrub, started = self._secrets.scrub, time.monotonic()
        places = [scrub(f"{found.file}:{found.line}: {found.reason}") for found in held]
        parts = ["The proposal has source that is held:", "\n".join(places), scrub(source).rstrip(), _RISK]
        agreed = self._person.agree("\n\n".join([*parts, "Clear it for this run?"]))
        self.waited += time.monotonic() - started
        if agreed:
            reason = own_words("Read and cleared when asked.")
            self._run.record("cleared", by=own_words(getpass.getuser()), reason=reason, held=places)
            self.notes += [note for place in places if (note := f"Held, and cleared: {place}") not in self.notes]
        elif agreed is not None:
            self._declined |= reasons
        return agreed
