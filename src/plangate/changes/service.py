"""The service's own settings. They hold no secret, and no repository can change them."""

from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta, field

from plangate.changes.settings import Positive, Section, Text

SERVICE_FILE = "plangate-service.toml"
SERVICE_FORMAT = 1

RepositoryName = Annotated[str, Meta(pattern=r"^\w[\w.-]*/[\w.-]*\w[\w.-]*\Z")]


class Role(StrEnum):
    """Each has its own secrets. All but `web` are also task queues."""

    WEB = "web"
    CHAT = "chat"
    CODE = "code"
    PLAN = "plan"
    APPLY = "apply"


class Accounts(Section, kw_only=True):
    """The logins whose words count as ours."""

    code: Text
    plan: Text
    apply: Text
    chat: str = ""


class ForgeSettings(Section, kw_only=True):
    kind: Literal["github", "gitea"]
    url: Text = "https://github.com"  # as a browser opens it
    engineers: Text  # a team of each repository's organisation
    accounts: Accounts


class AtlantisSettings(Section, kw_only=True):
    account: Text
    command: Text = "atlantis"
    status: Text = "atlantis"  # the prefix of its commit statuses


class Repository(Section, kw_only=True):
    name: RepositoryName
    atlantis: AtlantisSettings | None = None


class ChatSettings(Section):
    channels: tuple[Text, ...] = ()
    people: tuple[Text, ...] = ()
    drift_channel: str = ""


class ServiceSettings(Section, kw_only=True):
    version: Annotated[int, Meta(ge=1, le=SERVICE_FORMAT)] = SERVICE_FORMAT
    url: str = ""  # where the forge and the chat platforms reach the service
    listen: Text = "127.0.0.1:8700"
    temporal: str = ""  # HOST:PORT; without one, `serve` starts its own
    store: str = ""  # the folder that the plan and apply workers share
    poll_seconds: Positive = 300
    remind_hours: Positive = 24
    forge: ForgeSettings
    repositories: tuple[Repository, ...] = ()
    chat: ChatSettings = field(default_factory=ChatSettings)

    def repository(self, name: str) -> Repository | None:
        return next((each for each in self.repositories if each.name.lower() == name.lower()), None)
