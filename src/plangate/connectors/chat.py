"""What the service needs of a chat platform. A platform is one file that has a `Platform` and an `Inbox`."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, Protocol

from msgspec import Struct

from plangate.changes.errors import PlangateError


class ChatError(PlangateError):
    """`passing` says that the same call may work later."""

    def __init__(self, summary: str, detail: str = "", remedy: str = "", *, passing: bool = False) -> None:
        super().__init__(summary, detail, remedy)
        self.passing = passing


class Thread(Struct, frozen=True):
    platform: str
    channel: str
    root: str  # the id of its first message


class Said(Struct, frozen=True, tag=True):
    """Someone wrote in a thread. It holds identifiers only, since Temporal keeps it."""

    thread: Thread
    message: str  # the same for every delivery of one message
    person: str
    addressed: bool  # it mentions the bot, or is in a direct conversation


class Pressed(Struct, frozen=True, tag=True):
    """Someone pressed a button. It holds identifiers only."""

    channel: Thread  # its `root` is empty where the platform does not tell; the button's value can carry it
    message: str  # the card
    person: str
    value: str  # the button's
    delivery: str  # tells a second press from a second delivery of one press


class Button(Struct):
    label: str
    value: str = ""  # at most 200 characters
    url: str = ""  # a link in place of a press
    primary: bool = False


class Card(Struct, kw_only=True):
    """Every text here is plain: a platform shows it so that it cannot mention, link or format."""

    title: str = ""
    text: str
    fields: list[tuple[str, str]] = []
    buttons: list[Button] = []
    tone: Literal["plain", "waiting", "good", "bad"] = "plain"
    mention: str = ""  # the one person to notify
    tag: str = ""  # at most 200 characters that are not shown, and come back when the thread is read


class Message(Struct, kw_only=True):
    id: str
    person: str
    text: str  # plain, with the bot's own mention taken out
    sent: datetime
    by: Literal["person", "us", "bot"] = "person"
    addressed: bool = False
    attachments: int = 0  # files and pictures, which are not read
    card: Card | None = None  # for one of ours: its title, text, fields and tag, exactly as they were given


class Platform(Protocol):
    """The chat worker's side. It waits out rate limits."""

    def read(self, thread: Thread) -> list[Message]:
        """The whole thread, oldest first."""

    def post(self, thread: Thread, card: Card, key: str) -> str:
        """Reply, or start a thread if it has no root, and return the message's id. `key` names the one post."""

    def update(self, thread: Thread, message: str, card: Card) -> bool:
        """False if that message can no longer be changed."""

    def release(self) -> None: ...


class Received(Struct):
    answer: Any = None  # the JSON to answer with
    event: Said | Pressed | None = None


class Inbox(Protocol):
    """The webhook's side. It makes no call, and holds only the signing secrets."""

    def receive(self, headers: Mapping[str, str], body: bytes) -> Received:
        """Header names are lower case. Raises Refused for a bad or old signature, and InputError for a bad body."""
