"""The embedded model: small open weights, run by Ollama on this machine, that answer only within a JSON schema."""

import json
import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from plangate.core.errors import ProgramError, Refused
from plangate.core.person import Person
from plangate.core.reports.run import Usage
from plangate.models import meter
from plangate.models.choose import HOSTED_FORMS, choose
from plangate.models.ollama import Ollama, serve
from plangate.toolchain import packages
from plangate.toolchain.cache import cache_folder, locked

REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
REVISION = "31b70e2e869a7173562077fd711b654946d38674"
FILES = ["config.json", "generation_config.json", "model.safetensors", "special_tokens_map.json", "tokenizer*.json"]
QUANTIZATION = "q8_0"
NAME = f"smollm2-{REVISION[:7]}-{QUANTIZATION}"
OPTIONS = {"temperature": 0, "seed": 0, "repeat_penalty": 1, "num_ctx": 1024, "num_predict": 200}

DOWNLOAD = f"{REPOSITORY} is a 3.4 GB download from Hugging Face, and takes 1.8 GB more once it is imported."
STRONGER = f"For a stronger model, set PLANGATE_MODEL to {HOSTED_FORMS}."


class LocalModel:
    """The embedded model. Nothing is downloaded or started before the first question."""

    def __init__(self, person: Person) -> None:
        self.usage = Usage(model=f"local:{REPOSITORY}", cost=0.0)
        meter.note(self.usage)
        self._person = person
        self._running = ExitStack()
        self._server: Ollama | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def fill(self, task: str, text: str, schema: dict[str, Any], examples: Sequence[tuple[str, Any]] = ()) -> Any:
        """The model's answer to the text, which fits the schema, or None if it ran on past the limit of tokens."""
        if self._server is None:
            home = prepare(self._person)
            self._person.tell("Asking the embedded model")
            self._server = self._running.enter_context(serve(_program(), home))
        turns = [("system", task)]
        for question, answer in examples:
            turns += [("user", question), ("assistant", json.dumps(answer))]
        asked = {"model": NAME, "prompt": _chat([*turns, ("user", text)]), "format": schema, "options": OPTIONS}
        reply = self._server.post("/api/generate", asked | {"raw": True, "stream": False})
        self.usage.requests += 1
        self.usage.input_tokens += reply.get("prompt_eval_count", 0)
        self.usage.output_tokens += reply.get("eval_count", 0)
        try:
            return json.loads(reply["response"])
        except ValueError:
            return None


def _chat(turns: list[tuple[str, str]]) -> str:
    """The model's own chat format. A turn's text cannot spell the marker that would end it."""
    said = "".join(f"<|im_start|>{role}\n{text.replace('<|', '< |')}<|im_end|>\n" for role, text in turns)
    return f"{said}<|im_start|>assistant\n"


def _program() -> Path:
    return packages.install("ollama") / "bin" / "ollama"


def is_installed() -> bool:
    return (cache_folder("models") / NAME / packages.COMPLETE).exists()


def prepare(person: Person) -> Path:
    """Ollama's home with the model in it. Of two runs that need it at once, one imports and the other waits."""
    home = cache_folder("models") / NAME
    if not is_installed():
        _get_consent(person)
        with locked(home.with_name(f"{NAME}.lock")):
            if not is_installed():
                _import(home, person)
    return home


def _get_consent(person: Person) -> None:
    if choose().named:
        return
    agreed = person.agree(f"No model is set up. {STRONGER}\nThe embedded model runs here. {DOWNLOAD}\nDownload it?")
    if not agreed:
        summary = "No model is set up" if agreed is None else "The embedded model was not downloaded"
        raise Refused(summary, DOWNLOAD, f"Set PLANGATE_MODEL=local to agree to that download. {STRONGER}")


def _import(home: Path, person: Person) -> None:
    person.tell(f"Setting up the embedded model, once. {DOWNLOAD}")
    files = _download()
    shutil.rmtree(home, ignore_errors=True)
    weights = home / "weights"
    weights.mkdir(parents=True)
    for file in files:
        _place(file, weights / file.name)
    with serve(_program(), home) as server:
        server.create(NAME, weights, QUANTIZATION)
    shutil.rmtree(weights)
    _drop_unused(home / "models")
    (home / packages.COMPLETE).touch()


def _drop_unused(models: Path) -> None:
    """Delete the two full-size copies of the weights that an import leaves behind."""
    manifests = "".join(file.read_text() for file in models.glob("manifests/*/*/*/*"))
    for blob in models.glob("blobs/sha256-*"):
        if blob.name.removeprefix("sha256-") not in manifests:
            blob.unlink()


def _place(file: Path, place: Path) -> None:
    """Hard-link or copy a file. Ollama follows no symbolic link, and Hugging Face's cache is made of them."""
    try:
        place.hardlink_to(file.resolve())
    except OSError:
        shutil.copyfile(file, place)


def _download() -> list[Path]:
    os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_UPDATE_CHECK="1")
    from huggingface_hub import snapshot_download

    try:
        folder = Path(snapshot_download(REPOSITORY, revision=REVISION, allow_patterns=FILES, token=False))
    except Exception as error:  # the hub's errors, its HTTP client's and the disk's share no base class
        remedy = f"Check that Hugging Face can be reached and that the disk has room, then run this again. {STRONGER}"
        raise ProgramError("Could not download the embedded model", str(error), remedy) from error
    return [file for pattern in FILES for file in folder.glob(pattern)]
