"""`plangate.toml`. Every key is optional."""

from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from plangate.core.resource_types import TypeFacts
from plangate.core.review import Severity
from plangate.core.toml_files import line_of, parse_toml

FILE = "plangate.toml"
SETTINGS_FORMAT = 1

Text = Annotated[str, Meta(pattern=r"\S")]
Positive = Annotated[int, Meta(gt=0)]


class Section(Struct, kw_only=True, forbid_unknown_fields=True):
    pass


class Waiver(Section, kw_only=True):
    rule: Text
    address: Text  # `*` matches any text
    reason: Text
    expires: date


class Incident(Section, kw_only=True):
    """A kind of change that has hurt the team."""

    note: Text
    address: str = "*"
    type: str = "*"
    actions: tuple[str, ...] = ()
    attribute: str = ""
    severity: Severity = Severity.MEDIUM


class Acknowledged(Section, kw_only=True):
    """Drift that the team knows of. In the names, `*` matches any text."""

    address: Text
    attribute: Text
    reason: Text
    expires: date
    stack: Text = "*"


class DriftSettings(Section):
    acknowledged: tuple[Acknowledged, ...] = ()


class ReviewSettings(Section):
    protected: tuple[str, ...] = ()
    monthly_budget: Annotated[float, Meta(ge=0)] | None = None  # dollars that one change may add to fixed costs
    required_tags: tuple[str, ...] = ()
    policies: tuple[str, ...] = ()  # Rego files or folders
    waivers: tuple[Waiver, ...] = ()
    incidents: tuple[Incident, ...] = ()
    use_seconds: Annotated[float, Meta(ge=0, le=600)] = 2  # for asking who uses what is destroyed; 0 asks nothing
    types: dict[str, TypeFacts] = {}  # the team's own, which outrank plangate's
    deployed_elsewhere: tuple[Text, ...] = ()  # folders of Kubernetes source that another tool applies


class Allow(Section):
    """Additions to the lists of what new source may use."""

    providers: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()
    data: tuple[str, ...] = ()
    ephemeral: tuple[str, ...] = ()
    actions: tuple[str, ...] = ()


class AgentSettings(Section):
    catalog: tuple[str, ...] = ()  # the team's modules, or folders of them
    skills: tuple[str, ...] = ()  # folders of the team's own skills
    instructions: tuple[str, ...] = ()  # files that the model is always given
    max_turns: Positive = 40
    max_tokens: Positive = 1_000_000
    max_seconds: Positive = 900
    context_tokens: Positive = 100_000  # a longer conversation is trimmed
    schema_feedback: bool = True  # an error comes back with the nearest real names and the schema


CheckName = Literal[
    "ansible", "cfn-lint", "checkov", "fmt", "hadolint", "helm", "kubernetes", "kustomize", "secrets", "tflint",
    "trivy", "validate",
]  # fmt: skip


class CheckSettings(Section):
    scanner: Literal["trivy", "checkov"] = "trivy"
    required: tuple[CheckName, ...] = ()  # checks that block when they cannot run
    advise: tuple[str, ...] = ()  # more scanner rules that only advise
    refused: tuple[str, ...] = ()  # more paths that no change may touch


class GateSettings(Section):
    plan_hours: Annotated[float, Meta(gt=0)] = 24


class TerraformSettings(Section):
    relay: bool = True
    memory_mb: Positive = 3000  # for the stacks that are planned side by side


class StackSettings(Section, kw_only=True):
    path: Text = "."  # a folder, or a glob of folders
    name: str = ""
    workspace: str = ""
    var_files: tuple[str, ...] = ()
    backend_config: tuple[str, ...] = ()
    profile: str = ""
    account: str = ""
    production: bool | None = None
    context: str = ""
    namespace: str = ""
    release: str = ""
    values: tuple[Text, ...] = ()
    program: Literal["", "terraform", "tofu"] = ""
    version: str = ""


class Limit(Section, kw_only=True):
    """Something that cannot be done in a repository, and the compliant way to the same end."""

    what: Text
    instead: Text


LIMITS = (
    Limit(what="A public bucket", instead="A private bucket, served through CloudFront or presigned URLs"),
    Limit(what="A database or cache open to the internet", instead="One in private subnets, open to its clients only"),
    Limit(what="SSH or RDP open to the internet", instead="Session Manager, or a rule for the VPN's addresses"),
    Limit(what="An IAM policy that allows every action", instead="A policy that names its actions and resources"),
    Limit(what="IAM users and long-lived access keys", instead="A role, assumed through single sign-on or OIDC"),
    Limit(what="Storage without encryption", instead="The same storage, encrypted with a KMS key"),
    Limit(what="A password or key written in the code", instead="A secret in Secrets Manager, named by its ARN"),
    Limit(what="Running commands during a plan or an apply", instead="A resource that does it, or a pipeline's step"),
    Limit(what="Changing backends, workflows, owners or policies", instead="A pull request written by an engineer"),
)


class Profile(Section):
    """What the service tells people that it can do in a repository."""

    description: str = ""
    account: str = ""
    regions: tuple[Text, ...] = ()
    policy: str = ""
    cannot: tuple[Limit, ...] = LIMITS


class Settings(Section):
    version: Annotated[int, Meta(ge=1, le=SETTINGS_FORMAT)] = SETTINGS_FORMAT
    review: ReviewSettings = field(default_factory=ReviewSettings)
    allow: Allow = field(default_factory=Allow)
    agent: AgentSettings = field(default_factory=AgentSettings)
    drift: DriftSettings = field(default_factory=DriftSettings)
    check: CheckSettings = field(default_factory=CheckSettings)
    gate: GateSettings = field(default_factory=GateSettings)
    terraform: TerraformSettings = field(default_factory=TerraformSettings)
    stacks: tuple[StackSettings, ...] = ()
    profile: Profile | None = None


def find_root(folder: Path) -> Path:
    """The repository that holds the folder: the git checkout, else the nearest folder with settings, else itself."""
    upwards = [folder, *folder.parents]
    return next((place for marker in (".git", FILE) for place in upwards if (place / marker).exists()), folder)


def load_settings(root: Path) -> Settings:
    file = root / FILE
    return parse_settings(file.read_bytes()) if file.exists() else Settings()


def parse_settings(content: bytes) -> Settings:
    settings = parse_toml(content, Settings, FILE, "docs/reference/settings.md")
    for key, entry in settings.review.types.items():
        entry.line = line_of(content, "review", "types", key)
    return settings
