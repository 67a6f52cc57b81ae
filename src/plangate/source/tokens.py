"""Secrets that show in plain text, with no parsing: in a comment, a script, or a file that does not parse."""

import re
from collections.abc import Iterator

from plangate.changes.masking import looks_secret

_TOKEN = re.compile(
    r"""(?<![A-Za-z0-9])(?:
      (?:AKIA|ASIA)[A-Z0-9]{16} | gh[pousr]_(?:\w{1,40}_eyJ[\w-]++(?:\.[\w-]++){2} | \w{30,})
    | github_pat_\w{30,} | glpat-[\w-]{20,}
    | xox[abeprs]-[\w-]{10,} | xapp-[\w-]{20,} | AIza[\w-]{35} | ya29\.[\w-]{20,} | GOCSPX-[\w-]{20,}
    | sk-(?:ant-|proj-)[\w-]{20,} | sk-[A-Za-z0-9]{32,} | [sr]k_(?:live|test)_\w{16,} | whsec_\w{20,}
    | SG\.[\w-]{16,}\.[\w-]{16,} | npm_\w{36} | pypi-[\w-]{50,} | hf_[A-Za-z]{30,} | hv[sb]\.[\w-]{20,}
    | do[opr]_v1_[0-9a-f]{64} | dapi[0-9a-f]{32} | AGE-SECRET-KEY-\w{50,} | \w{14}\.atlasv1\.[\w=-]{40,}
    | eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}
    )""",
    re.VERBOSE | re.ASCII,
)
_AFTER_A_SIGN = re.compile(
    r"""://[^\s/:@"]{0,200}:((?:(?![$%]\{)[^\s/"]){1,500})@
    | (?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks|/bot/v2/hook)/([\w/-]{20,})
    | \b(?:Bearer|Basic)\ ((?=[a-zA-Z]*[\d_=.+-])[\w.+/=-]{12,})
    | [?&]sig=([\w%+/=]{20,})
    | --(?:password|token|api-key)\ ['"]?((?!-)[^\s'"$\\]{4,})""",
    re.VERBOSE,
)
_PRIVATE_KEY = re.compile(r"PRIVATE KEY(?: BLOCK)?-----((?:(?!-----).){1,20000})", re.DOTALL)
_ASSIGNMENT = re.compile(
    r"""(?<![\w.:-])([A-Za-z_][\w-]{1,80}+)\\?["']?(?=[ \t]*(?:=|:(?![\w*])|\bis\b)[ \t]*
    (?:\\"([^"\\\n]+)\\" | "((?:[^"\\\n]|\\.)+)" | '([^'\n]+)' | (?![=>])([^\s"'`;,&\\]++)(?=([ \t]*\r?$)?)))""",
    re.VERBOSE | re.MULTILINE,
)
_PAIR = re.compile(
    r"""\b(?:name|key)["']?\s{0,9}[:=]\s{0,9}["']?([\w-]+)["',\s]{1,99}
    value["']?\s{0,9}[:=][ \t]*["']?((?<=["'])[^"'\n]+ | (?<=:\ )[^\s"',{}.]+(?=\s))""",
    re.IGNORECASE | re.VERBOSE,
)
_DOCKER_ENV = re.compile(r"""^ENV[ \t]+(\w+)[ \t]+["']?([^\s"'$\\=]{4,})["']?[ \t]*\r?$""", re.MULTILINE)
_CODE = re.compile(r"[({\[<$]|^[a-z_][\w-]*\.[A-Za-z_*]|^(?:string|number|bool|any)$")
_SCRIPT = re.compile(r"(?:user|custom)_?data|script", re.IGNORECASE)
_NOT_A_SECRET = re.compile(
    r"(?:arn:|alias/|projects/|/subscriptions/|[.~]{1,2}/).*|[\w./-]+\.(?:json|pem|ya?ml|key)"
    r"|true|false|null|none|required|optional|enabled|disabled|aws_iam|custom|cognito_user_pools|jwt|\W{0,3}",
    re.IGNORECASE,
)


def is_value_of(name: str, value: str = "x") -> bool:
    """Whether this is a secret itself, and not a script that may hold one, a setting, or where a secret is kept."""
    return looks_secret(name) and not _SCRIPT.search(name) and not _NOT_A_SECRET.fullmatch(value)


def tokens_in(text: str) -> list[str]:
    """The secrets that their own shape gives away."""
    return _TOKEN.findall(text)


def secrets_in_text(text: str) -> Iterator[str]:
    yield from tokens_in(text)
    yield from (found for groups in _AFTER_A_SIGN.findall(text) for found in groups if found and found[0] != "$")
    for body in _PRIVATE_KEY.findall(text):
        yield from re.findall(r"[A-Za-z0-9+/=]{16,}|[A-Za-z0-9+/]+=+", re.sub(r"\\[nr]", " ", body))
    yield from (value for name, value in _PAIR.findall(text) if is_value_of(name, value) and "${" not in value)
    yield from (value for name, value in _DOCKER_ENV.findall(text) if is_value_of(name, value))
    for match in _ASSIGNMENT.finditer(text):
        quoted, bare = match[2] or match[3] or match[4], match[5]
        value = quoted or bare
        if len(value) < 3 or not is_value_of(match[1], value) or "${" in value or "%{" in value:
            continue
        # In prose, "the token: keep it safe" has a word where the value would be.
        is_prose = bare and not re.search(r"[\d!@#%^*+]|[a-z][A-Z]", bare)
        tight = text[match.end() : match.start(5)] == "="
        ends_line = match[6] is not None and "is" not in text[match.end() : match.start(5)]
        if quoted or (not _CODE.search(bare) and len(bare) > 3 and (not is_prose or tight or ends_line)):
            yield value
