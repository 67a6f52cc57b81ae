"""What a name says about its value. Providers miss marks, and plans before 0.15 have none."""

from collections.abc import Collection
from functools import lru_cache

from plangate.patterns import deferred

_WORD = deferred(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ENDS_SECRET = deferred(
    r"(passwords?|passwd|passphrase|secret|token|apikey|credentials?|(^|_)(pass|pwd|pw|psk|pat|dsn|creds|authorization)"
    r"|(private|secret|access|api|app|application|auth|authorization|account|admin|master|primary|secondary|shared"
    r"|signing|encryption|license|client|customer|session|storage|host|instrumentation|insights|raw|policy|service"
    r"|principal|readonly|mac|sas)_?key|conn(ection)?_?str(ings?)?|kube_?(admin_)?config|key_?material|sas_ur[il]"
    r"|(^|_)(user|custom)_?data|startup_script|webhook_url|plain_?text|protected_settings|secure_value|auth_string"
    r"|access_signature|secret_key_base|requirepass|masterauth)"
    r"(_(string|binary|values?|data|text|content|base|b|pem|openssh|pkcs|raw|hash|json|wo|alias"
    r"|prod|production|staging|dev|old|new|previous|current|next|v))*$"
)
_ORDINARY = deferred(r"(creation|idempotency|change|lock|next|continuation)_token$|(^|_)existing_(\w+_)?secret$")
_REFERS_TO_SECRET = deferred(r"(^|_)secret_(key_ref|ref|environment_variables|volumes)$")
_LOGIN_DETAIL = deferred(r"(^|_)(host|host_?name|port|endpoint|region|user_?name|db_?name|engine)$")
_UNITS = ("seconds", "minutes", "hours", "days")  # as in Cognito's `access_token = "hours"`
_QUALIFIER = deferred(r"_(for|by|per|of)_.*|_(map|list|set)$")
_SCRIPT = deferred(r"(user|custom)_?data|startup_script")
_POINTS_AT_SECRETS = deferred(r"existing|(pull|tls)_?secrets?$|(^|_)(http|max)_tokens$")
_HINT = deferred(
    r"pass(w|ph|code|key)|secret|token|credential|apikey"
    r"|(^|_)(pass|pwd?|pin|keys?|salt|pepper|seed|auth|creds?|[ht]?otp|code|cookie|hmac|jwt|sig|signature|licen[cs]e"
    r"|private|psk|pat|dsn|cvv|bearer|phrase|mnemonic|nonce|secure|sensitive)(_|$)"
    r"|((?<!by)(?<!com)pass|pwd?|(?<!mon)key|salt|(?<!o)auth)$"  # written as one word, as in DBPASS
)
# How the name of something that goes with a secret ends, as in `token_ttl`. `password_database` is still a password.
_DETAIL = (
    r"host(name)?s?|ports?|endpoint|ur[il]|domain|region|username|names?|arns?|ref|from|path|file|dir|version|type|kind"
    r"|mode|method|format|level|profile|status|audience|issuer|algorithm|description|enabled|disabled|required|optional"
    r"|length|size|count|limit|timeout|ttl|expiry|seconds|minutes|hours|days|existing_(\w+_)?secret"
)
_DESCRIBES = deferred(rf"(^|_)({_DETAIL})$")
_SETTING = deferred(
    rf"(^|_)(?!ur[il]$)({_DETAIL}|address|server|zone|location|project|namespace|cluster|bucket|table|queue|topic"
    r"|database|schema|engine|driver|provider|user|ids?|image|repository|tag|revision|commit|sha|digest|class|env"
    r"|environment|stage)$"
)
# Attributes that a provider fills from another, without its marks.
COPIES = {
    "tags": ("tags_all",),
    "labels": ("effective_labels", "terraform_labels"),
    "annotations": ("effective_annotations",),
    "input": ("output",),
    "manifest": ("object",),
}
_MORE_THAN_A_NAME = frozenset(" \t\n;,&=?|")


@lru_cache(maxsize=4096)
def words_of(name: str) -> str:
    """The name in snake case, without its digits."""
    return "_".join(_WORD.findall(name)).lower()[-80:]


@lru_cache(maxsize=4096)
def looks_secret(name: str) -> bool:
    """Whether an attribute or a variable of this name holds a secret, not just its id, length or settings."""
    words = words_of(name)
    if not _ENDS_SECRET.search(words):
        subject = _QUALIFIER.sub("", words)
        if subject == words or not _ENDS_SECRET.search(subject) or ("_for_" not in words and _SETTING.search(words)):
            return False
    return not _ORDINARY.search(words)


@lru_cache(maxsize=4096)
def names_secrets(name: str) -> bool:
    """Whether a map or a list of this name, such as `passwords` or `api_keys`, is made of secrets."""
    words = words_of(name)
    subject = _QUALIFIER.sub("", words)
    if _POINTS_AT_SECRETS.search(words) or is_script(name) or refers_to_secret(name):
        return False
    return looks_secret(subject) or looks_secret(subject.removesuffix("s")) or words.startswith("secure_env")


@lru_cache(maxsize=4096)
def is_script(name: str) -> bool:
    """Whether the name is that of a machine's start-up script, which mixes secrets with much else."""
    return _SCRIPT.search(words_of(name)) is not None


def is_setting(name: str) -> bool:
    """Whether the name says that its value is a place, an identifier or an option, such as `DB_HOST` or `token_ttl`."""
    return _SETTING.search(words_of(name)) is not None and not looks_secret(name)


def is_detail(name: str) -> bool:
    """Whether a value of this name is no secret even when it is kept among secrets, as a `host` or a `username` is."""
    return _DESCRIBES.search(words_of(name)) is not None and not looks_secret(name)


@lru_cache(maxsize=4096)
def refers_to_secret(name: str) -> bool:
    """Whether a block of this name, such as `secret_key_ref`, only says which secret to use."""
    return _REFERS_TO_SECRET.search(words_of(name)) is not None


def login_details(keys: Collection[str]) -> set[str]:
    """The keys that only say where and as whom to log in, of an object that holds a password."""
    if not any(map(looks_secret, keys)):
        return set()
    details = {key for key in keys if _LOGIN_DETAIL.search(words_of(key))}
    return details | {"user", "database"}.intersection(keys) if "host" in details else details


def hints_at_secret(name: str) -> bool:
    """A wider test than `looks_secret`, for places where a wrong guess only hides one value: `PIN`, `STRIPE_KEY`."""
    return looks_secret(name) or (_HINT.search(words_of(name)) is not None and not is_detail(name))


@lru_cache(maxsize=4096)
def speaks_of_headers(name: str) -> bool:
    return "header" in name.lower()


def is_secret_header(name: str) -> bool:
    """Whether it names an HTTP header by which a caller proves itself, as `Cookie` and `X-Origin-Verify` do."""
    endings = ("-verify", "-verification", "-auth", "-functions-key")
    return name == "Cookie" or (name[:2] in ("X-", "x-") and name.lower().endswith(endings))


def is_reference(value: str) -> bool:
    """Whether the text only says where a secret is kept."""
    if value.startswith("@Microsoft.KeyVault("):
        return value.find(")") == len(value) - 1
    return value.startswith(("arn:", "projects/", "/subscriptions/")) and _MORE_THAN_A_NAME.isdisjoint(value)


def holds_secret(name: object, value: object) -> bool:
    """Whether the value is text under a secret's name, and not just where a secret is kept."""
    if not (isinstance(name, str) and isinstance(value, str) and looks_secret(name)):
        return False
    # API Gateway's `authorization` names a method, such as NONE, which a reviewer must see.
    return not is_reference(value) and value not in _UNITS and not (name == "authorization" and " " not in value)
