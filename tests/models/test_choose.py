import subprocess
import sys

import pytest

from plangate.core.errors import InputError
from plangate.models.choose import ModelChoice, choose


def chosen(monkeypatch, **environment):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    return choose()


def test_a_key_alone_sends_nothing_out(monkeypatch):
    assert chosen(monkeypatch, ANTHROPIC_API_KEY="key", OPENAI_API_KEY="key") == ModelChoice("local", named=False)


@pytest.mark.parametrize(
    "url", ["http://127.0.0.1:1/v1", "http://127.0.0.1:1/v1/\r", "http://127.0.0.1:1/v1/chat/completions"]
)
def test_a_local_server_needs_no_key_and_a_name_keeps_its_colons(url, monkeypatch):
    choice = chosen(monkeypatch, PLANGATE_MODEL=" OpenAI:qwen3:8b\r", PLANGATE_BASE_URL=url)
    assert choice == ModelChoice("openai", "qwen3:8b", "http://127.0.0.1:1/v1")


@pytest.mark.parametrize(
    ("environment", "named"),
    [
        ({"PLANGATE_MODEL": "gpt-4o"}, "openai:NAME"),
        ({"PLANGATE_MODEL": "openai:"}, "openai:NAME"),
        ({"PLANGATE_MODEL": "google:pro"}, "'google:pro'"),
        ({"PLANGATE_MODEL": "gemini:pro"}, "needs GEMINI_API_KEY"),
        ({"PLANGATE_MODEL": "azure:gpt"}, "needs AZURE_OPENAI_ENDPOINT"),
        ({"PLANGATE_MODEL": "azure:gpt", "AZURE_OPENAI_ENDPOINT": "shop"}, "AZURE_OPENAI_ENDPOINT is not"),
        ({"PLANGATE_MODEL": "anthropic:claude"}, "needs ANTHROPIC_API_KEY"),
        ({"PLANGATE_MODEL": "openai:gpt", "OPENAI_API_KEY": " "}, "needs OPENAI_API_KEY"),
        ({"PLANGATE_MODEL": "openai:gpt", "OPENAI_API_KEY": "\u201ckey\u201d"}, "Copy it again"),
        ({"PLANGATE_MODEL": "openai:gpt", "PLANGATE_BASE_URL": "localhost:11434"}, "PLANGATE_BASE_URL"),
        ({"PLANGATE_MODEL": "openai:gpt", "PLANGATE_BASE_URL": "http://localhost:port"}, "PLANGATE_BASE_URL"),
    ],
)
def test_a_mistake_is_named(environment, named, monkeypatch):
    with pytest.raises(InputError, match=named):
        chosen(monkeypatch, **environment)


@pytest.mark.parametrize("url", ["", "https://api.openai.com/v1", "http://127.0.0.1:1/v1/responses"])
def test_openai_and_a_gateway_to_its_responses_api_are_not_just_compatible(url, monkeypatch):
    assert not chosen(monkeypatch, PLANGATE_MODEL="openai:gpt", OPENAI_API_KEY="key", OPENAI_BASE_URL=url).compatible


def test_choosing_imports_no_model_library():
    code = "import sys; from plangate.models.choose import choose; choose(); sys.exit('pydantic_ai' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
