"""The team demo's repository, and the environment that its service is sealed in."""

import os
import secrets
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import asdict

from plangate.connectors.forges.gitea.admin import GiteaAdmin
from plangate.core.errors import ProgramError
from plangate.core.service_settings import SERVICE_VARIABLE, Role
from plangate.demo.chat.threads import CHANNEL, PERSON
from plangate.demo.seed import Seeded
from plangate.engines.terraform.program import lockfile
from plangate.models.choose import ADDRESSES, CLOUDS, KEYS, VERTEX_PROJECT, ModelChoice
from plangate.service.secrets import WEBHOOK_SECRET, forge_variables
from plangate.toolchain import gitea, process, program, providers, sandbox
from plangate.toolchain.cache import cache_folder

STATE_BUCKET = "team-terraform-state"
PROVIDERS = ("archive", "aws")  # all that the catalog's modules need
_MODEL = ("PLANGATE_MODEL", "PLANGATE_BASE_URL", VERTEX_PROJECT, *ADDRESSES.values())
_NETWORK = ("HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR")
_VERSIONS = f"""\
terraform {{
  required_version = ">= 1.10"

  required_providers {{
    aws = {{
      source  = "hashicorp/aws"
      version = "~> 6.0"
    }}
    archive = {{
      source  = "hashicorp/archive"
      version = "~> 2.0"
    }}
  }}

  backend "s3" {{
    bucket         = "{STATE_BUCKET}"
    key            = "infra.tfstate"
    region         = "{sandbox.REGION}"
    use_lockfile   = true
    use_path_style = true
  }}
}}

provider "aws" {{
  region            = "{sandbox.REGION}"
  s3_use_path_style = true
}}
"""
_SETTINGS = f"""\
[profile]
description = "The team's AWS infrastructure."
account = "{sandbox.ACCOUNT}"
regions = ["{sandbox.REGION}"]
"""
_SERVICE = """\
url = "http://{listen}"
listen = "{listen}"
health = "127.0.0.1:0"
poll_seconds = 30
repositories = [{{ name = "{repository}" }}]

[forge]
kind = "gitea"
url = "{forge.url}"
engineers = "{forge.engineers}"
accounts = {{ {accounts} }}

[chat]
channels = ["local:{channel}"]
people = ["local:{person}"]
per_hour = 1000
"""


def toolchain(folder: Path) -> dict[str, str]:
    """Variables that give the toolchain's OpenTofu and providers, so that no registry or user's setting is used."""
    config = folder / "mirror.tfrc"
    mirror = providers.mirror(PROVIDERS)
    config.write_text(f'provider_installation {{\n  filesystem_mirror {{\n    path = "{mirror}"\n  }}\n}}\n')
    return {"PLANGATE_TERRAFORM": program.from_toolchain("tofu", "", folder).path, "TF_CLI_CONFIG_FILE": str(config)}


def files(folder: Path, tools: Mapping[str, str]) -> dict[str, bytes]:
    """An empty stack whose state is in the emulator's S3."""
    root = folder / "first-commit"
    root.mkdir()
    (root / "versions.tf").write_text(_VERSIONS)
    command = [tools["PLANGATE_TERRAFORM"], "init", "-backend=false", "-no-color"]
    if (done := process.run(command, cwd=root, env={"PATH": os.defpath, **tools, **program.QUIET})).code:
        raise ProgramError("The demo's stack could not be set up", done.err, "Run `plangate doctor`.")
    made = {name: (root / name).read_bytes() for name in ("versions.tf", lockfile.FILE)}
    return made | {"plangate.toml": _SETTINGS.encode(), ".gitignore": b".terraform/\n"}


def connect(forge: Seeded, repository: str, listen: str) -> dict[str, str]:
    """Add the repository's webhook, and give the service's settings and its secrets for the forge."""
    secret, accounts = secrets.token_hex(32), asdict(forge.settings.accounts)
    admin = GiteaAdmin(forge.settings, forge.tokens[gitea.ADMIN])
    try:
        if mend := admin.webhook(repository, f"http://{listen}/hooks/forge", secret).mend:
            mend()
    finally:
        admin.forge.release()
    listed = ", ".join(f'{role} = "{login}"' for role, login in accounts.items())
    settings = _SERVICE.format(
        listen=listen, repository=repository, forge=forge.settings, accounts=listed, channel=CHANNEL, person=PERSON
    )
    tokens = {forge_variables(Role(role))["token"]: forge.tokens[login] for role, login in accounts.items()}
    return tokens | {WEBHOOK_SECRET: secret, SERVICE_VARIABLE: settings}


def sealed(outer: Mapping[str, str], model: ModelChoice, emulator: sandbox.Sandbox) -> dict[str, str]:
    """The service's environment: the emulator for Terraform's roles, and no credentials but the model's."""
    kept = (*sandbox.INHERITED, "PYTHONPATH", *_MODEL, KEYS.get(model.provider))
    environment = {name: value for name, value in outer.items() if name in kept}
    environment["PLANGATE_CACHE"] = str(cache_folder())
    of_its_cloud = {name for name in outer if name.startswith(CLOUDS.get(model.provider, ())) and name not in kept}
    for_model = {
        name: value
        for name, value in outer.items()
        if (model.hosted and name.upper() in _NETWORK) or name in of_its_cloud
    }
    if model.provider == "bedrock":  # a role reads AWS's files only once one is named
        for_model.setdefault("AWS_CONFIG_FILE", str(Path.home() / ".aws" / "config"))
    cloud = emulator.environment({})
    for role, given in ((Role.CHAT, for_model), (Role.CODE, for_model), (Role.PLAN, cloud), (Role.APPLY, cloud)):
        environment |= {f"PLANGATE_{role.upper()}_ENV_{name}": value for name, value in given.items()}
    return environment
