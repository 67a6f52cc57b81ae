import pytest

from tests.chats import SlackServer
from tests.jobs.chat.room import Room
from tests.model_servers import OpenAI
from tests.support import data

FILES = {"main.tf": data("first"), "plangate.toml": '[profile]\nregions = ["us-east-1", "eu-west-1"]\n'}


@pytest.fixture
def room(request, github, tmp_path, monkeypatch):
    """On Slack, unless the test names another platform."""
    with getattr(request, "param", SlackServer)() as chat, OpenAI([""]).serving(monkeypatch) as model:
        yield Room(chat, github.site(FILES), model, tmp_path)
