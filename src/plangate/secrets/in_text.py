"""Secrets that show in plain text, with no parsing: in a comment, a script, or a file that does not parse."""

import re
from collections.abc import Iterator

from plangate.patterns import deferred
from plangate.secrets.harmless import is_generated, is_harmless, is_key_name
from plangate.secrets.in_urls import credential_spans
from plangate.secrets.names import hints_at_secret, is_script, is_secret_header, is_setting, looks_secret
from plangate.secrets.places import ValuePlace

Span = tuple[int, int]

_TOKEN = deferred(
    r"""(?<![A-Za-z0-9])(?:
      (?:AKIA|ASIA)[A-Z0-9]{16} | gh[pousr]_(?:\w{1,40}_eyJ[\w-]++(?:\.[\w-]++){2} | \w{30,})
    | github_pat_\w{30,} | glpat-[\w-]{20,}
    | xox[abeprs]-[\w-]{10,} | xapp-[\w-]{20,} | AIza[\w-]{35} | ya29\.[\w-]{20,} | GOCSPX-[\w-]{20,}
    | sk-(?:ant-|proj-)[\w-]{20,} | sk-[A-Za-z0-9]{32,} | [sr]k_(?:live|test)_\w{16,} | whsec_\w{20,}
    | SG\.[\w-]{16,}\.[\w-]{16,} | npm_\w{36} | pypi-[\w-]{50,} | hf_[A-Za-z]{30,} | hv[sb]\.[\w-]{20,}
    | do[opr]_v1_[0-9a-f]{64} | dapi[0-9a-f]{32} | AGE-SECRET-KEY-\w{50,} | \w{14}\.atlasv1\.[\w=-]{40,}
    | eyJ[\w-]{8,2000}+\.eyJ[\w-]{8,}+\.[\w-]{8,}
    )""",
    re.VERBOSE | re.ASCII,
)
# How each of those begins, for a test that costs next to nothing.
TOKEN_STARTS = frozenset(
    "AKI ASI ghp gho ghu ghs ghr git glp xox xap AIz ya2 GOC sk- sk_ rk_ whs SG. npm pyp hf_ hvs hvb doo dop dor dap "  # noqa: SIM905
    "AGE eyJ".split()
)
# A password may hold a slash, but what follows `host:8443/` is a path.
URL_PASSWORD = deferred(r"""(?<=://)[^\s/:@"]{0,200}:([^\s/"]{1,500}|(?!\d{1,5}/)[^\s@"]{1,200})@""")
_AFTER_A_SIGN = deferred(
    r"""(?<![\w:/.-])[\w.-]{1,64}:(?!//)([^\s"]{1,200})@(?:(?:tcp|unix|cloudsql)?\(|/\w|(?!sha\d)[\w.-]+:\d+(?!\w))
    | jdbc:oracle:\w+:\w+/([^\s"]{1,200})@
    | ;[ ]?(?i:password|pwd)[ ]?=[ ]?(\{[^}\n]+\}|[^;"'\n]*[^;"'\s\\])
    | (?:[ ]-u|--user)[ ]['"]?[\w.@-]+:([^\s'"\\]{4,})(?<!\d{4})
    | (?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks|/bot/v2/hook)/([\w/-]{20,})
    | \b(?:Bearer|Basic)\ ((?=[a-zA-Z]*[\d_=.+-])[\w.+/=-]{12,})
    | https?://((?=[a-zA-Z]{0,99}\d)[a-zA-Z0-9]{20,100})@
    | <(?i:[a-z]{0,20}[_-]?(?:password|passwd|secret|token|api_?key))>(?!true<|false<)([^<\s]{4,})</
    | \b(?:mysql|mariadb)[\w-]{0,10}\ (?:[^\n|;&]{0,200}?\ )?-p['"]?([^\s'"$\\]{4,})
    | \b(?:sshpass\ -p|(?:redis-cli\b[^\n|;&]{0,200}?\ -a|(?:docker|podman)\ login\b[^\n|;&]{0,200}?\ -p)\ )
      \ ?['"]?((?!-)[^\s'"$\\]{4,})
    | \b(?i:password|identified(?:\ with\ \w{1,40})?\ by)\ '((?:[^'\n]|''){4,200})'
    | (?:\blogin\s{1,9}\S{1,200}\s{1,9}password|(?<![\w-])requirepass)[ \t]{1,9}"?([^\s"\\]{4,})
    | :_(?:authToken|auth|password)="?([^\s"\\]{4,})
    | [?&]sig=([\w%+/=]{12,})
    | --(?:[a-z]+-)*(?:password|token|api-key|requirepass)\ ['"]?((?!-)[^\s'"$\\]{4,})""",
    re.VERBOSE,
)
# Each of those holds one of these, in lower case. Most text has none, and is spared compiling the pattern.
_SIGNS = ("@", "pass", "pwd", " -u", "--", "hook", "bearer ", "basic ", "</", " -p", " -a", "identified", ":_", "sig=")
# A custom header's value, as curl, wget and nginx are given it.
_HEADER = deferred(r"""(?:\ -H|--header|_header)\ ?\\?["']?([A-Za-z][\w-]*):?\ ["']?([\w+/=-]{16,200})(?![\w.$({])""")
_PRIVATE_KEY = deferred(r"PRIVATE KEY(?: BLOCK)?-----((?:(?!-----).){1,20000})", re.DOTALL)
# Also `--token=b` and `db.token=b`, but not the choice in `a ? "token" : "b"`.
_ASSIGNED_NAME = deferred(
    r"""(?:(?<![\w.:-])(?<!\?\ ")|(?<=[.-])(?=[\w-]{1,81}+=(?!=)))
    ([A-Za-z_][\w-]{1,80}+)\\?["']?(?=([ \t]*(?:=|:(?![\w*])|\bis\b)[ \t]*))""",
    re.VERBOSE,
)
_ASSIGNED_VALUE = deferred(
    r"""\\"([^"\\\n]+)\\" | "((?:[^"\\\n]|\\.)+)" | '([^'\n]+)' | (?![=>])([^\s"'`;,&\\]++)(?=([ \t]*\r?$)?)""",
    re.VERBOSE | re.MULTILINE,
)
_PAIR = deferred(
    r"""\b(?:name|key)["']?\s{0,9}[:=]\s{0,9}["']?([\w-]+)["',\s]{1,99}
    value["']?\s{0,9}[:=][ \t]*["']?((?<=["'])[^"'\n]+ | (?<=:\ )[^\s"',{}.]+(?=\s))""",
    re.IGNORECASE | re.VERBOSE,
)
_DOCKER_ENV = deferred(r"""^ENV[ \t]+(\w+)[ \t]+["']?([^\s"'$\\=]{4,})["']?[ \t]*\r?$""", re.MULTILINE)
_CODE = deferred(r"[({\[<$]|^[!-]*[a-z_][\w-]*\.[A-Za-z_*]|^(?:string|number|bool|any)$")
_FILLED_IN_LATER = deferred(r"[$%]\{|\{\{|^\$[(A-Z_]|^<")
_NOT_A_SECRET = deferred(
    r"(?:arn:|alias/|projects/|/subscriptions/|[.~]{1,2}/)[^\s;,&=?|]*|[\w./-]+\.(?:json|pem|ya?ml|key)"
    r"|true|false|null|none|required|optional|enabled|disabled|aws_iam|custom|cognito_user_pools|jwt|\W{0,3}"
    r"|\(sensitive\)|__secret_[0-9a-f]{10}__",
    re.IGNORECASE,
)


def is_value_of(name: str, value: str = "x") -> bool:
    """Whether this is a secret itself, and not a script that may hold one, a setting, or where a secret is kept."""
    is_named = looks_secret(name) or is_secret_header(name)
    return is_named and not is_script(name) and not _NOT_A_SECRET.fullmatch(value)


def is_secret_variable(name: str, value: str) -> bool:
    """Whether an environment variable's value looks generated, or its name hints at a secret, as `SALT` does."""
    place = ValuePlace(name, mixed=True)
    if not name.isupper() or len(value) < 6 or _NOT_A_SECRET.fullmatch(value) or is_harmless(value):
        return False
    is_hinted = hints_at_secret(name) and not (is_setting(name) or is_key_name(value) or place.may_show(value))
    return is_hinted or place.hides_generated(value)


def tokens_in(text: str) -> list[str]:
    """The secrets that their own shape gives away."""
    return _TOKEN.findall(text)


def secrets_in_text(text: str) -> Iterator[str]:
    return (text[start:end] for start, end in secret_spans(text))


def secret_spans(text: str, *, is_code: bool = True) -> Iterator[Span]:
    """Where the secrets stand. In text that is not code, `password=a.b(c` holds a password and no expression."""
    lowered = text.casefold()
    if ".atlasv1." in text or any(start in text for start in TOKEN_STARTS):
        yield from (match.span() for match in _TOKEN.finditer(text))
    in_urls = URL_PASSWORD.finditer(text) if "://" in text and "@" in text else ()
    after_signs = _AFTER_A_SIGN.finditer(text) if any(sign in lowered for sign in _SIGNS) else ()
    for match in (*in_urls, *after_signs):
        found = match[group := match.lastindex or 0]
        if not _FILLED_IN_LATER.search(found) and not (is_code and found[0] == "$") and "(sensitive)" not in found:
            yield match.span(group)
    yield from credential_spans(text)
    for match in _HEADER.finditer(text) if " -H" in text or "header " in text else ():
        if is_generated(match[2], 16) and not is_setting(match[1]):
            yield match.span(2)
    for match in _PRIVATE_KEY.finditer(text) if "PRIVATE KEY" in text else ():
        body, start = re.sub(r"\\[nr]", "  ", match[1]), match.start(1)
        lines = re.finditer(r"[A-Za-z0-9+/=]{16,}|[A-Za-z0-9+/]+=+", body)
        yield from ((start + line.start(), start + line.end()) for line in lines)
    pairs = _PAIR.finditer(text) if "value" in lowered else ()
    docker_lines = _DOCKER_ENV.finditer(text) if "ENV" in text else ()
    for match in (*pairs, *docker_lines):
        if (is_value_of(match[1], match[2]) or is_secret_variable(match[1], match[2])) and "${" not in match[2]:
            yield match.span(2)
    yield from _assigned(text, is_code)


def _assigned(text: str, is_code: bool) -> Iterator[Span]:
    for name in _ASSIGNED_NAME.finditer(text):
        if not is_value_of(name[1]) or not (match := _ASSIGNED_VALUE.match(text, name.end(2))):
            continue
        group = next(number for number in (1, 2, 3, 4) if match[number])
        value, between = match[group], name[2]
        if len(value) < 3 or not is_value_of(name[1], value) or "${" in value or "%{" in value:
            continue
        if group == 4:  # it has no quotes
            is_expression = _FILLED_IN_LATER if between == "=" and not is_code else _CODE
            # In prose, "the token: keep it safe" has a word where the value would be.
            is_word = not re.search(r"[\d!@#%^*+]|[a-z][A-Z]", value)
            ends_line = match[5] is not None and "is" not in between
            if len(value) < 4 or is_expression.search(value) or (is_word and between != "=" and not ends_line):
                continue
        yield match.span(group)
