"""Masking hides values, and never that something changed, its key or an address."""

import base64
import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plangate.review.run import review_plan
from plangate.secrets.masking import MASK
from plangate.views.html.report import of_review
from tests.plans import entry, every_format, read

CORE = "Zq7Kx"


def shown(plan):
    return "".join(every_format(plan))


def edits(plan):
    return {edit.attribute: (edit.before, edit.after) for change in review_plan(plan).changes for edit in change.edits}


def pairs(variables, name="name", value="value", **more):
    return [{name: key, value: text, **more} for key, text in variables.items()]


def lines(variables, form):
    return "".join(form.format(key, text) for key, text in variables.items())


def containers(variables):
    return [{"name": "proxy", "image": "proxy:1"}, {"name": "api", "env": pairs(variables, value_from=[])}]


def script(variables):
    return "#!/bin/sh\napt-get update\n" + lines(variables, "export {}='{}'\n")


# Each place that holds settings: a type, an attribute, and its value for some variables.
PLACES = {
    "lambda": ("aws_lambda_function", "environment", lambda v: [{"variables": v}]),
    "ecs": (
        "aws_ecs_task_definition",
        "container_definitions",
        lambda v: json.dumps([{"name": "api", "environment": pairs(v)}]),
    ),
    "codebuild": ("aws_codebuild_project", "environment", lambda v: [{"environment_variable": pairs(v, type="X")}]),
    "cloud run": ("google_cloud_run_v2_service", "template", lambda v: [{"containers": containers(v)}]),
    "azure": ("azurerm_linux_web_app", "app_settings", lambda v: v),
    "kubernetes": ("kubernetes_pod", "spec", lambda v: [{"container": containers(v)}]),
    "docker": ("docker_container", "env", lambda v: [f"{key}={text}" for key, text in v.items()]),
    "helm set": ("helm_release", "set", lambda v: pairs(v, type="")),
    "helm values": ("helm_release", "values", lambda v: ["a: 1\n", "app:\n" + lines(v, '  {}: "{}"\n')]),
    "helm json": ("helm_release", "values", lambda v: [json.dumps({"extraEnv": pairs(v)})]),
    "user data": ("aws_instance", "user_data", script),
    "encoded user data": ("aws_launch_template", "user_data", lambda v: base64.b64encode(script(v).encode()).decode()),
    "compressed user data": (
        "aws_instance",
        "user_data_base64",
        lambda v: base64.b64encode(gzip.compress(script(v).encode())).decode(),
    ),
    "cloud-config": ("aws_instance", "user_data", lambda v: "#cloud-config\napp:\n" + lines(v, '  {}: "{}"\n')),
    "dotenv": ("local_file", "content", lambda v: "\ufeff# settings\r\n" + lines(v, "{}={}\r\n")),
}
BEFORE = {"DB_HOST": "db.staging.internal", "WORKERS": "3", "API_TOKEN": "swordfish", "ADMIN_PIN": "804179"}
BEFORE |= {"BLOB": f"old{CORE}", "GONE": "true", "SAME": f"same{CORE}"}
AFTER = {"ADDED": "eu-west-1", "DB_HOST": "db.production.internal", "WORKERS": "0", "API_TOKEN": "mackerel"}
AFTER |= {"ADMIN_PIN": "113377", "BLOB": f"new{CORE}", "SAME": f"same{CORE}"}
NEVER = (CORE, "swordfish", "mackerel", "804179", "113377")


def by_key(plan):
    return {name.removesuffix(".value").rpartition(".")[2]: sides for name, sides in edits(plan).items()}


@pytest.mark.parametrize("place", PLACES)
def test_each_changed_key_is_named_and_only_harmless_values_are_shown(place):
    kind, attribute, make = PLACES[place]
    plan = read(entry(f"{kind}.a", before={attribute: make(BEFORE)}, after={attribute: make(AFTER)}))
    found = by_key(plan)
    assert found.keys() == (BEFORE.keys() | AFTER.keys()) - {"SAME"}
    assert found["DB_HOST"] == ("db.staging.internal", "db.production.internal")
    assert found["WORKERS"] == ("3", "0")
    assert found["API_TOKEN"] == found["ADMIN_PIN"] == found["BLOB"] == (MASK, MASK)
    assert [secret for secret in NEVER if secret in shown(plan)] == []


@pytest.mark.parametrize("place", PLACES)
def test_under_a_mark_the_keys_are_named_and_no_value_is_shown(place):
    kind, attribute, make = PLACES[place]
    sides = {"before": {attribute: make(BEFORE)}, "after": {attribute: make(AFTER)}}
    plan = read(entry(f"{kind}.a", **sides, after_sensitive={attribute: True}))
    assert by_key(plan).keys() >= {"DB_HOST", "WORKERS", "API_TOKEN"}
    assert [secret for secret in (*NEVER, "db.staging", "db.production", "eu-west") if secret in shown(plan)] == []


@pytest.mark.parametrize("place", PLACES)
def test_a_lone_variable_is_named_too(place):
    kind, attribute, make = PLACES[place]
    before, after = ({attribute: make({"DB_PASSWORD": word})} for word in ("swordfish", "mackerel"))
    assert by_key(read(entry(f"{kind}.a", before=before, after=after))) == {"DB_PASSWORD": (MASK, MASK)}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("auth:\n  enabled: true\n", "auth:\n  enabled: false\n", {"values[0].auth.enabled": (True, False)}),
        ("password: 1234\n", "password: 5678\n", {"values[0].password": (MASK, MASK)}),
        ("secrets:\n  database: one\n", "secrets:\n  database: two\n", {"values[0].secrets.database": (MASK, MASK)}),
        ("image:\n  tag: 1.4.0\n", "image:\n  tag: 9f3c2ab\n", {"values[0].image.tag": ("1.4.0", "9f3c2ab")}),
        ("a: 1\n", "a: 2\nb: null\n", {"values[0].a": (1, 2), "values[0].b": ("(absent)", "(null)")}),
        ("a: 1\n", "a: 1 # why\n", {"values[0].a (how it is written)": ("(line 1)", "(line 1)")}),
        ("a: 1\n", f"a: [{CORE}\n", {"values[0].a": (MASK, MASK)}),
        ("a: {{ .X }}\nb: 3\n", "a: {{ .X }}\nb: 0\n", {"values[0].b": (3, 0)}),
        ("{{ if .X }}\nb: 3\n{{ end }}\n", "{{ if .X }}\nb: 0\n{{ end }}\n", {"values[0].b": (MASK, MASK)}),
        ("existingSecret: a-db\n", "existingSecret: b-secret\n", {"values[0].existingSecret": ("a-db", "b-secret")}),
        (
            "extra:\n- {kind: Secret, stringData: {a: one}}\n",
            "extra:\n- {kind: Secret, stringData: {a: two}}\n",
            {"values[0].extra[0].stringData.a": (MASK, MASK)},
        ),
        (
            f"url: postgres://app:{CORE}@db.staging.internal/app\n",
            f"url: postgres://app:{CORE}@db.prod.internal/app\n",
            {"values[0].url": tuple(f"postgres://app:{MASK}@db.{at}.internal/app" for at in ("staging", "prod"))},
        ),
    ],
)
def test_helm_values(before, after, expected):
    assert edits(read(entry("helm_release.a", before={"values": [before]}, after={"values": [after]}))) == expected


def test_a_script_s_other_lines_are_said_to_change_beside_its_variables():
    before, after = ({"user_data": f"#!/bin/sh\nPORT={port}\nrun {CORE}{port}\n"} for port in (80, 81))
    expected = {"user_data.PORT": ("80", "81"), "user_data (other lines)": ("(line 3)", "(line 3)")}
    assert edits(read(entry(before=before, after=after))) == expected


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("#!/bin/sh\nMODE=a\nrun\n", "#!/bin/sh\nrun\nMODE=a\n", [".MODE (moved)"]),
        ("#!/bin/sh\nA=1\nB=$A\nA=2\n", "#!/bin/sh\nA=1\nA=2\nB=$A\n", [".A (moved)"]),
        ("#!/bin/sh\nDIR='$HOME'\n", '#!/bin/sh\nDIR="$HOME"\n', [".DIR (how it is written)"]),
        ("#!/bin/sh\nexport A=1\n", "#!/bin/sh\nA=1\n", [".A (how it is written)"]),
        (
            "#!/bin/sh\nA='1\n$B'\n",
            '#!/bin/sh\nA="1\n$B"\n',
            [".A (how it is written)"],
        ),
        ("#!/bin/sh\nA=1\nrun\n", "#!/bin/sh\nnew\nA=1\nB=2\nrun\n", [".B", " (other lines)"]),
        ("A=1\nB=$A\n", "B=$A\nA=1\n", [".B (moved)"]),
        ("A=1\n", "# B=2\nA=1\n", [" (other lines)"]),
        ("#cloud-config\na:\n  b: 'x'\n", '#cloud-config\na:\n  b: "x"\n', [".a (how it is written)"]),
        ("#cloud-config\na: 1\nb: 2\n", "#cloud-config\nb: 2\na: 1\n", [".b (moved)"]),
        ("#cloud-config\na: 1\n", "a: 1\n", [" (other lines)"]),
        ("#cloud-config\na:\n  x: 1\nb:\n  x: 2\n", "#cloud-config\na:\n  x: 2\nb:\n  x: 1\n", [".a.x", ".b.x"]),
    ],
)
@pytest.mark.parametrize("encode", [str, lambda text: base64.b64encode(text.replace("\n", "\r\n").encode()).decode()])
def test_a_line_that_moves_or_is_quoted_anew_is_listed_beside_another_change(before, after, expected, encode):
    port = "PORT: {}\n" if ":" in before else "PORT={}\n"
    before, after = ({"user_data": encode(text + port.format(n))} for text, n in ((before, 80), (after, 81)))
    found = edits(read(entry(before=before, after=after)))
    assert found.keys() == {f"user_data{name}" for name in (".PORT", *expected)}


SCRIPT_LINES = st.sampled_from(["A=1", "A='1'", "export A=1", "A=2", 'B="$A"', "B='$A'", "C=", "run", " run", "# note"])


@given(st.lists(SCRIPT_LINES, max_size=5), st.lists(SCRIPT_LINES, max_size=5))
def test_no_edit_of_a_script_hides_behind_another(old, new):
    before, after = (
        {"user_data": "\n".join(["#!/bin/sh", f"PORT={n}", *rest, ""])} for n, rest in ((80, old), (81, new))
    )
    assert (edits(read(entry(before=before, after=after))).keys() == {"user_data.PORT"}) == (old == new)


def test_a_secret_that_changes_beside_something_visible_is_said_to_change():
    before, after = ({"v": f"Server={at};Password={CORE}{at}"} for at in "ab")
    assert edits(read(entry(before=before, after=after)))["v (hidden part)"] == (MASK, MASK)


@pytest.mark.parametrize("place", PLACES)
def test_a_variable_that_is_added_empty_is_named(place):
    kind, attribute, make = PLACES[place]
    before, after = {attribute: make(BEFORE)}, {attribute: make(BEFORE | {"PROXY": ""})}
    assert "PROXY" in by_key(read(entry(f"{kind}.a", before=before, after=after)))


@pytest.mark.parametrize("name", ["DBPASS", "ROOTPW", "STRIPEKEY", "BASICAUTH"])
def test_a_secret_s_name_may_be_one_word(name):
    before, after = ({"env": {name: word}} for word in ("swordfish", "mackerel"))
    assert by_key(read(entry(before=before, after=after))) == {name: (MASK, MASK)}


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        (["--from", "b", "--to", "a"], {"command (order of items)": ([3, 5], [5, 3])}),
        (["--from", "a", "--to", "b", "b"], {"command[6]": (None, "b")}),
    ],
)
def test_items_that_move_or_repeat_beside_a_secret_are_shown(rest, expected):
    before = {"command": ["--password", f"{CORE}1", "--from", "a", "--to", "b"]}
    after = {"command": ["--password", f"{CORE}2", *rest]}
    assert edits(read(entry(before=before, after=after))) == {"command[1]": (MASK, MASK), **expected}


def test_documents_that_swap_places_name_their_keys():
    first, second = "replicas: 3\n", "replicas: 0\n"
    swapped = entry("helm_release.a", before={"values": [first, second]}, after={"values": [second, first]})
    assert edits(read(swapped)) == {"values[0].replicas": (3, 0), "values[1].replicas": (0, 3)}


def test_the_host_and_the_user_beside_a_password_are_not_hunted():
    login = {"host": "db.prod.internal", "username": "orders", "password": CORE, "extra": f"x{CORE[::-1]}"}
    secret = entry("x_a.a", ["create"], after={"v": login}, after_sensitive={"v": True})
    copies = entry("x_b.b", before={"v": None}, after={"v": " ".join(login.values())})
    assert edits(read(secret, copies))["v"] == (None, f"db.prod.internal orders {MASK} {MASK}")


def test_a_password_that_is_a_product_s_name_cuts_into_nothing():
    before, after = ({"password": "postgres", "group": f"default.postgres{version}"} for version in (15, 16))
    assert edits(read(entry(before=before, after=after))) == {"group": ("default.postgres15", "default.postgres16")}


def test_a_marked_ini_file_names_its_keys():
    before, after = ({"content": f"[{at}]\r\nhost = db.{at}.test\r\nport = 1\r\n"} for at in "ab")
    found = edits(read(entry(before=before, after=after, after_sensitive={"content": True})))
    assert found == {"content.host": (MASK, MASK), "content (other lines)": ("(line 1)", "(line 1)")}


ROTATED = [
    lambda s: s,
    lambda s: [s, "kept"],
    lambda s: sorted([s, "Middle"]),
    lambda s: {"a": [{"b": s}]},
    lambda s: f"login admin {s} --now",
    lambda s: f"release {len(s)}\nlogin admin {s}\nexit\n",
    lambda s: json.dumps({"a": s, "b": len(s)}),
    lambda s: f"a: {s}\nb: {len(s)}\n",
]


@pytest.mark.parametrize("old", [f"Earlier {CORE}@1", "swordfish", "804179"])
@pytest.mark.parametrize("make", ROTATED)
def test_the_old_value_of_a_rotated_secret_is_hidden_in_a_plain_plan(make, old):
    rotated = entry("x_a.a", before={"v": make(old)}, after={"v": make(f"New{CORE}")})
    copy = entry("x_b.b", before={"v": old}, after={"v": None})
    text = shown(read(rotated, copy, variables={"db_password": {"value": f"New{CORE}"}}))
    assert CORE not in text and old not in text


@pytest.mark.parametrize(
    "value",
    [
        f"Server=db;User ID=app;Password=a&b,{CORE};Encrypt=true",
        f"Driver={{x}};PWD={{a;{CORE}}};",
        f"DefaultEndpointsProtocol=https;AccountKey={CORE}abc==;EndpointSuffix=core.windows.net",
        f"host=db user=app password=a$({CORE} sslmode=require",
        f"app:{CORE}@tcp(db.example.test:3306)/app",
        f"mongodb+srv://app:a/{CORE}@c.example.test/app",
        f"jdbc:oracle:thin:app/{CORE}@db:1521/app",
        f"jdbc:postgresql://db/app?user=app&password={CORE}",
        f"-Xmx1g -Dspring.datasource.password={CORE}",
        f"Authorization: Bearer {CORE}0123456789",
        "ghp_" + CORE * 7,
        "-----BEGIN " + f"PRIVATE KEY-----\n{CORE * 8}\n-----END PRIVATE KEY-----\n",
        f"apiVersion: v1\nkind: Secret\nstringData:\n  a: {CORE}\n",
        f"<db><user>app</user><adminPassword>{CORE}</adminPassword></db>",
        f"https://{CORE * 6}@git.example.test/app.git",
        f"mysql -h db -u root -p{CORE} app",
        f"CREATE USER app PASSWORD '{CORE}';",
        f"ALTER USER app IDENTIFIED WITH caching_sha2_password BY 'a''{CORE}'",
        f"https://a.example.test/x.sh?sv=2022&sig={CORE * 3}%3D",
        f"//packages.example.test/:_authToken={CORE}",
        f"machine a.example.test login me password {CORE}",
        f"machine a.example.test\n  login me\n  password {CORE}\n",
        f"port 6379\nrequirepass {CORE}\n",
        f"sshpass -p {CORE} ssh db",
        f"redis-cli -h db -a {CORE} ping",
        f"docker login -u me -p {CORE} registry.test",
        ["redis-server", "--requirepass", CORE],
        ["mysql", "-u", "root", f"-p{CORE}"],
        ["run", "--password", CORE],
        ["run", f"--api-key={CORE}"],
        {"passwords": {"alice": CORE}},
        {"api_keys": [CORE]},
        {"tokens_by_team": {"a": {"b": CORE}}},
        {"dsn_for_app": CORE},
    ],
)
def test_a_secret_that_only_the_earlier_side_holds_is_recognised(value):
    assert CORE not in shown(read(entry(before={"v": value}, after={"v": None})))


@pytest.mark.parametrize(
    "value",
    [
        "user:alice@example.test",
        "https://example.test:8443/a@b",
        "registry.test/app:1.2@sha256:0123456789abcdef0123456789abcdef",
        "cron(0 12 * * ? *)",
        "mysql -h db --protocol tcp -p app; mkdir -pv /srv",
        "<password>${password}</password>",
        {"secrets": [{"name": "DB", "valueFrom": "arn:aws:ssm:eu-west-1:1:parameter/db"}]},
        {"secret": {"secretName": "db-login", "defaultMode": 420}},
        {"token_validity_units": [{"access_token": "hours"}]},
        {"value_source": [{"secret_key_ref": [{"secret": "db-login", "version": "2"}]}]},
        {"secrets": ["db-login", "api-login"]},
        {"credentials": {"username": "app", "host": "db.internal"}},
        {"imagePullSecrets": [{"name": "registry"}]},
    ],
)
def test_what_only_points_at_a_secret_is_shown(value):
    assert edits(read(entry(before={"v": None}, after={"v": value}))) == {"v": (None, value)}


def parameter(value, kind="String", name="/app/table"):
    values = {"name": name, "type": kind, "value": value}
    return entry("aws_ssm_parameter.a", ["no-op"], values, values, after_sensitive={"value": True})


@pytest.mark.parametrize(
    ("source", "is_hidden"),
    [
        ([parameter(CORE)], False),
        ([parameter(f"a,{CORE}", "StringList")], False),
        ([entry("x_a.reader", ["create"], after={"v": CORE}, after_sensitive={"v": True}), parameter(CORE)], False),
        ([parameter(CORE, "SecureString")], True),
        ([parameter(CORE, name="/app/db_password")], True),
        ([entry("random_password.a", ["create"], after={"result": CORE}), parameter(CORE)], True),
        ([entry("random_string.db_password", ["create"], after={"result": CORE})], True),
        ([entry("random_string.suffix", ["create"], after={"result": CORE})], False),
    ],
)
def test_a_value_is_hunted_only_if_something_says_that_it_is_a_secret(source, is_hidden):
    plan = read(*source, entry("x_b.b", before={"v": None}, after={"v": CORE}))
    assert edits(plan)["v"] == (None, MASK if is_hidden else CORE)


def test_a_stand_in_credential_hides_nothing(monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
    plan = read(entry(before={"stage": "test", "password": "test"}, after={"stage": "prod", "password": None}))
    assert edits(plan) == {"stage": ("test", "prod"), "password": (MASK, None)}


def test_addresses_keep_plain_names_and_stay_apart():
    keys = ["orders", f"{CORE}1", f"{CORE}2"]
    deleted = [entry(f'x_a.a["{key}"]', ["delete"], before={"password": key}) for key in keys]
    expected = ['x_a.a["orders"]', 'x_a.a["(sensitive 2)"]', 'x_a.a["(sensitive 3)"]']
    assert [change.address for change in review_plan(read(*deleted)).changes] == expected


def test_a_plain_key_is_hidden_where_its_own_resource_takes_it_as_a_password():
    key = "correct-horse"
    made = entry(f'x_a.a["{key}"]', ["create"], after={"password": key}, outer={"index": key})
    assert key not in str(review_plan(read(made)))


def test_the_earlier_keys_of_a_block_that_repeats_over_secrets_are_secrets():
    old = entry(f'x_a.a["Old{CORE}"]', ["delete"], before={}, outer={"index": f"Old{CORE}"})
    new = entry(f'x_a.a["New{CORE}"]', ["create"], after={}, outer={"index": f"New{CORE}"})
    assert CORE not in shown(read(old, new, variables={"api_keys": {"value": [f"New{CORE}"]}}))


def test_a_path_in_a_value_is_not_this_machine_s():
    before, after = ({"home": f"/home/{user}/uploads", "cache": f"/tmp/{user}/c"} for user in ("alice", "bob"))
    page = of_review(review_plan(read(entry(before=before, after=after))))
    assert all(path in page for side in (before, after) for path in side.values())


KEYS = st.sampled_from(["name", "value", "env", "password", "secrets", "kind", "data", "user_data", "A", "a (2)"])
TEXTS = st.sampled_from(["a", "A=1\nB=x\n", "A=2", "a: 1\nb: [2]\n", "Secret", "#!/bin/sh\nrun\n", CORE]) | st.text()
VALUES = st.recursive(
    TEXTS | st.integers(1, 9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3) | inner.map(json.dumps),
    max_leaves=8,
)


@given(st.sampled_from(["env", "values", "user_data", "v"]), VALUES, VALUES, st.booleans())
def test_any_change_to_any_value_is_an_edit(name, before, after, is_marked):
    change = entry("helm_release.a", before={name: before}, after={name: after}, after_sensitive={name: is_marked})
    assert bool(edits(read(change))) == (before != after)


def test_a_number_that_becomes_a_flag_is_a_change():
    before, after = (
        {"input": {"on": on}, "values": [f"a: {off}\nb: {b}\n"]} for on, off, b in ((1, 0, 1), (True, "false", 2))
    )
    assert set(edits(read(entry("helm_release.a", "update", before, after)))) == {
        "input.on",
        "values[0].a",
        "values[0].b",
    }


@pytest.mark.parametrize("start", ["arn:aws:rds:eu-west-1:111111111111:db:a", "projects/a"])
def test_a_secret_after_a_reference_is_hidden(start):
    before, after = (
        {"environment": [{"variables": {"DB_PASSWORD": f"{start};{word}{CORE}"}}]} for word in ("old", "new")
    )
    assert CORE not in shown(read(entry("aws_lambda_function.a", "update", before, after)))
