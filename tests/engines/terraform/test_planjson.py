import copy
import io
import json
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plangate.core.errors import InputError
from plangate.core.plan import UNKNOWN, Action, Counts, ModuleCall, OutputChange
from plangate.core.review import Verdict
from plangate.engines.terraform.planfile import document as limits
from plangate.engines.terraform.planfile.read import read_plan, read_state
from plangate.review.run import review_plan
from plangate.secrets.masking import MASK
from tests.plans import document, entry, every_format, read
from tests.support import write

INPUTS = Path(__file__).parents[2] / "cases" / "inputs"
RISKY = json.loads((INPUTS / "powershell-utf16.json").read_bytes())
TEXT = json.dumps(document(entry(before={"name": "QUOTED-é"}, after={"name": "b"})), indent=1, ensure_ascii=False)

STACK = {
    "main.tf": """
variable "round" { type = number }
variable "hush" {
  sensitive = true
  default   = "CANARY-default"
}
resource "terraform_data" "source" {
  input            = "${var.hush}-${var.round}"
  triggers_replace = var.round
  lifecycle { create_before_destroy = true }
  provisioner "local-exec" { command = "true" }
}
module "inner" {
  source   = "./inner"
  for_each = toset(["a.b[\\"c\\"]"])
  given    = terraform_data.source.id
}
resource "terraform_data" "reader" { input = module.inner["a.b[\\"c\\"]"].used }
resource "terraform_data" "dropped" { count = var.round == 1 ? 1 : 0 }
data "local_file" "now" { filename = "main.tf" }
data "local_file" "later" {
  filename   = "main.tf"
  depends_on = [terraform_data.source]
}
output "round" { value = var.round }
output "hush" {
  value     = var.hush
  sensitive = true
}
""",
    "inner/main.tf": """
variable "given" {}
resource "terraform_data" "used" { input = var.given }
resource "terraform_data" "other" {}
output "used" { value = terraform_data.used.id }
output "other" { value = terraform_data.other.id }
""",
}


def test_a_real_plan_and_state_are_read_whole(program, tmp_path):
    def run(*arguments):
        return subprocess.run([program, *arguments], cwd=tmp_path, capture_output=True, check=True).stdout

    def planned(*arguments):
        run("plan", "-out=tfplan", *arguments)
        return read_plan(run("show", "-json", "tfplan"))

    write(tmp_path, STACK)
    run("init")
    run("apply", "-auto-approve", "-var=round=1")
    plan = planned("-var=round=2")
    changes = {change.block: change for change in plan.changes}

    assert plan.counts == Counts(update=1, delete=1, replace=1)
    assert not (plan.gaps or plan.targeted or plan.errored)
    source = changes["terraform_data.source"]
    assert (source.creates_first, source.replace_paths) == (True, (("triggers_replace",),))
    assert source.after["id"] is UNKNOWN
    assert changes["module.inner.terraform_data.used"].module == 'module.inner["a.b[\\"c\\"]"]'
    assert plan.configured["terraform_data.source"].provisioners == ("local-exec",)
    assert plan.configured["module.inner.terraform_data.used"].references == {"input": ("terraform_data.source",)}
    assert plan.configured["terraform_data.reader"].references == {"input": ("module.inner.terraform_data.used",)}
    assert plan.configured["data.local_file.later"].depends_on == ("terraform_data.source",)
    assert plan.modules == [ModuleCall("module.inner", "./inner")]
    assert plan.outputs == [OutputChange("round", Action.UPDATE, 1, 2)]
    contents = {item.name: item.after["content"] for item in plan.data}
    assert contents == {"later": UNKNOWN, "now": STACK["main.tf"]}
    assert "CANARY" not in "".join(every_format(plan))

    for unusual in (["-refresh-only"], ["-destroy"], []):
        assert not planned("-var=round=1", *unusual).gaps
    targeted = planned("-var=round=2", "-target=terraform_data.source")
    assert not targeted.gaps
    assert targeted.targeted == (program.name == "terraform")  # OpenTofu's JSON does not say

    state = read_state(run("show", "-json"))
    assert state.outputs == {"hush": MASK, "round": 1}
    assert len(state.resources) == 5
    assert "CANARY" not in repr(state.resources)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_every_encoding_gives_the_same_plan(encoding):
    [change] = read_plan(TEXT.replace("\n", "\r\n").encode(encoding)).changes
    assert change.before == {"name": "QUOTED-é"}


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("", "empty"),
        (" \r\n", "empty"),
        (TEXT[:-30], "cut short"),
        (TEXT.replace('"b"', "QUOTED"), "line 18"),
        (TEXT + "\n" + TEXT, "several"),
        ("[command]terraform show QUOTED\n" + TEXT, "wrapper"),
        (TEXT + "\n::debug::Terraform exited with code 0. QUOTED", "wrapper"),
        ('{"@level":"info","@message":"QUOTED"}', "log"),
        ('{"@level":"info","@message":"QUOTED"}\n{"@level":"info"}\n', "log"),
        ('{"version":4,"serial":1,"lineage":"QUOTED","resources":[]}', "state"),
        ('{"format_version":"1.0","values":{"root_module":{}}}', "state"),
        ('{"format_version":"1.0"}', "state"),
        ('{"serial":1,"encrypted_data":"QUOTED"}', "encrypted"),
        ('{"plan_format_version":"1.1","resource_changes":[]}', "redacted"),
        ("Terraform will perform the following actions:\n  # QUOTED", "text for people"),
        ("\x1b[1mPlan:\x1b[0m 1 to add QUOTED", "text for people"),
        ('resource "QUOTED" "a" {}', "source"),
        ("PK\x03\x04QUOTED", "binary plan"),
        ('{"QUOTED":1}', "not a plan"),
        ('["QUOTED"]', "not a plan"),
        ("null", "not a plan"),
        (TEXT.replace('"1.2"', '"2.0"'), "newer"),
        (TEXT.replace('"1.2"', '"QUOTED"'), "format_version"),
        (TEXT.replace('"change"', '"QUOTED"'), "has no `change`"),
        (TEXT.replace('"managed"', '["QUOTED"]'), "wrong type"),
        (TEXT[:-1] + ',"resource_changes":[]}', "same key twice"),
        (TEXT[:-1] + ',"resource\\u005fchanges":[]}', "same key twice"),
        (TEXT.replace('"before"', '"actions":["no-op"],"before"'), "same key twice"),
        (TEXT.replace('"name": "b"', '"name":1,"name":"\\u0022\\u0022"'), "same key twice"),
        (TEXT.replace('"b"', "[" * 150 + "]" * 150), "nested too deeply"),
        (TEXT.replace('"b"', "[" * 100_000 + "]" * 100_000), "nested too deeply"),
        (TEXT.encode("latin-1"), "UTF-8"),
        (TEXT.encode("utf-16")[:-1], "cut short"),
    ],
    ids=lambda value: value if len(value) < 18 else "",
)
def test_what_is_not_a_plan_is_named_and_not_quoted(content, says):
    with pytest.raises(InputError) as caught:
        read_plan(content if isinstance(content, bytes) else content.encode())
    assert says in f"{caught.value.summary} {caught.value.detail}"
    assert caught.value.remedy
    assert "QUOTED" not in str(caught.value)


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "plan.json").open("w+b") as file:
        file.truncate(limits.MAX_BYTES + 1)
        with pytest.raises(InputError, match="too large"):
            limits.read_limited(file)
    assert limits.read_limited(io.BytesIO(b"{}")) == b"{}"


@pytest.mark.parametrize(
    ("actions", "outer", "more", "counts"),
    [
        (["delete", "create"], {}, {}, Counts(replace=1)),
        (["forget", "create"], {}, {}, Counts(create=1, forget=1)),
        (["no-op"], {"previous_address": "aws_sns_topic.old"}, {}, Counts(move=1)),
        (["update"], {"previous_address": "aws_sns_topic.old"}, {"importing": {}}, Counts(update=1, import_=1, move=1)),
        (["open"], {"mode": "ephemeral"}, {}, Counts()),
    ],
)
def test_counts(actions, outer, more, counts):
    assert read(entry(actions=actions, before={}, after={}, outer=outer, **more)).counts == counts


def test_a_deposed_object_may_repeat_its_address():
    plan = read(entry(before={}, after={}), entry(actions=["delete"], before={}, outer={"deposed": "0a1b"}))
    assert ([change.deposed for change in plan.changes], plan.gaps) == (["", "0a1b"], [])


def test_an_old_plan_drops_a_data_source_without_destroying_anything():
    assert read(entry("data.aws_ami.a", ["delete"], before={})).is_empty


def test_unknowns_are_placed_in_the_value():
    unknown = {"id": True, "rule": [{"cidrs": [False, True]}], "tags": {}, "quiet": [{}], "block": {"inner": True}}
    [change] = read(entry(actions=["create"], after={"rule": [{"cidrs": ["a", None]}]}, after_unknown=unknown)).changes
    assert change.after == {"id": UNKNOWN, "rule": [{"cidrs": ["a", UNKNOWN]}], "block": {"inner": UNKNOWN}}


def test_regions_come_from_providers_variables_and_resources():
    providers = {
        "aws": {"expressions": {"region": {"constant_value": "us-east-1"}}},
        "aws.b": {"expressions": {"region": {"references": ["var.where"]}}},
    }
    plan = read(
        entry(actions=["create"], after={"region": "ap-south-1"}),
        configuration={"provider_config": providers},
        variables={"where": {"value": "eu-west-1"}},
    )
    assert plan.regions == ["ap-south-1", "eu-west-1", "us-east-1"]


def test_drift_is_not_a_change():
    plan = read(resource_drift=[entry(before={"name": "a"}, after={"name": "b"})])
    assert (plan.is_empty, [item.after for item in plan.drift]) == (True, [{"name": "b"}])


def test_a_deferred_plan_is_not_taken_for_a_targeted_one():
    plan = read(complete=False, deferred_changes=[{"resource_change": entry(actions=["create"])}, {}])
    assert (plan.deferred, plan.targeted) == (["aws_sns_topic.a", "a resource"], False)


STORED = {"root_module": {"resources": [{"address": "aws_s3_bucket.a"}, {"address": "aws_s3_bucket.b"}]}}


@pytest.mark.parametrize(
    "mangled",
    [
        document(entry(before={"name": "a"})),
        document(entry(actions=["delete"])),
        document(entry(actions=[], before={}, after={})),
        document(entry(actions=["read"], before={})),
        document(entry(actions=["no-op"], before={"name": "a"})),
        document(entry(actions=["delete"], before={}, outer={"mode": "data"})),
        document(entry("aws_db_instance.a", ["delete"], before={}, outer={"type": "null_resource"})),
        document(entry(before={}, after={}), entry(before={}, after={})),
        document(planned_values=STORED),
        document(prior_state={"values": STORED}, complete=True),
        document(entry(before={}, after={}), prior_state={"values": STORED}, complete=True),
    ],
)
def test_a_plan_that_contradicts_itself_is_incomplete(mangled):
    review = review_plan(read_plan(json.dumps(mangled).encode()))
    assert review.verdict is Verdict.CHANGE_BLOCKED
    assert review.incomplete


def places(value, path=()):
    if path:
        yield path
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(item, (*path, step))


def outcome(content):
    try:
        plan = read_plan(content)
    except InputError:
        return None
    assert all(every_format(plan))
    return review_plan(plan).verdict


GONE = object()
ODD = [GONE, None, True, False, 0, -1.5, "", "x", [], {}, [None], [[]], [{}], {"x": None}, {"references": [1]}]


def mangle(path, odd):
    mangled = parent = copy.deepcopy(RISKY)
    for step in path[:-1]:
        parent = parent[step]
    if odd is GONE:
        del parent[path[-1]]
    else:
        parent[path[-1]] = odd
    return json.dumps(mangled).encode()


def test_no_damage_to_the_structure_of_a_risky_change_makes_it_pass():
    assert outcome(json.dumps(RISKY).encode()) is Verdict.CHANGE_BLOCKED
    paths = [path for path in places(RISKY) if len(path) == 1 or (path[0] == "resource_changes" and len(path) < 5)]
    passed = [(path, odd) for path in paths for odd in ODD if outcome(mangle(path, odd)) is Verdict.SAFE_TO_SHIP]
    assert passed == []


@settings(max_examples=300)
@given(st.sampled_from(list(places(RISKY))), st.sampled_from(ODD))
def test_no_wrong_value_anywhere_is_a_traceback_or_a_pass(path, odd):
    verdict = outcome(mangle(path, odd))
    assert verdict is not Verdict.SAFE_TO_SHIP or path[-1] == "deletion_protection"


@settings(max_examples=200)
@given(st.data())
def test_no_cut_or_stray_bytes_are_a_traceback(data):
    content = json.dumps(RISKY).encode()
    at = data.draw(st.integers(0, len(content) - 1))
    assert outcome(content[:at]) is None
    outcome(content[:at] + data.draw(st.binary(min_size=1, max_size=3)) + content[at + 1 :])
