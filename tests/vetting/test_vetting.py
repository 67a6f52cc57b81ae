import json
from pathlib import Path

import pytest

from plangate.core.settings import Allow
from plangate.hcl.index import Index
from plangate.repo.tree import Commit, Folder
from plangate.vetting.blocks import readable, vet
from tests.hcl.stacks import index_of, tree_of
from tests.support import commit, write

BASE = {
    "main.tf": """
terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
  backend "s3" {}
}
provider "aws" {
  region = var.region
  default_tags { tags = local.tags }
}
variable "region" { default = "us-east-1" }
variable "password" { sensitive = true }
locals { tags = { team = "a" } }
resource "aws_vpc" "main" { cidr_block = "10.0.0.0/16" }
""",
    "src/handler.py": "print(1)",
    "src/certifi/cacert.pem": "",
    "site/index.html": "",
    "site/css/a.css": "",
    "policy.json": "{}",
    "user.sh.tpl": "#!/bin/sh\nfile (${name})\n",
    "prod.tfvars": "",
    "terraform.tfstate": "",
    "conf/.env": "",
    ".terraform/environment": "",
}


def reasons(change, base=BASE, allow=None, **options):
    change = {"new.tf": change} if isinstance(change, str) else change
    held = vet(index_of(base, **options), index_of(base | change, **options), allow or Allow())
    return "\n".join(item.reason for item in held)


def edited(old, new, base=BASE, name="main.tf"):
    assert old in base[name]
    return {name: base[name].replace(old, new)}


def local(expression):
    return f"locals {{\n  x = {expression}\n}}\n"


def archive(source='source_dir = "${path.module}/src"', output="${path.module}/build/x.zip", more=""):
    return f'data "archive_file" "x" {{\n  type = "zip"\n  {source}\n  output_path = "{output}"\n  {more}\n}}\n'


def requires(entry):
    return f"terraform {{\n  required_providers {{\n    {entry}\n  }}\n}}\n"


def as_json(body):
    return {"new.tf.json": json.dumps(body)}


def provider(name, *lines):
    return "\n".join([f'provider "{name}" {{', *lines, "}\n"])


def called(source):
    return {"new.tf": 'module "m" {\n source = "./modules/m"\n}', "modules/m/main.tf": source}


LAMBDA = """
resource "aws_lambda_function" "x" {
  filename         = data.archive_file.x.output_path
  source_code_hash = filebase64sha256(data.archive_file.x.output_path)
}
"""
ORDINARY = [
    provider("aws", 'alias = "gov"', 'region = "us-gov-west-1"', "default_tags { tags = local.tags }"),
    provider("google", 'project = "shop-dev-1"', 'region = "europe-west4"'),
    provider("azurerm", "features {}"),
    edited("us-east-1", "eu-west-1"),
    edited("  default_tags { tags = local.tags }\n", ""),
    called('terraform {\n provider_meta "google" {\n module_name = "blueprints/m/v2"\n }\n}\n'),
    'resource "aws_s3_bucket" "a" { bucket = "a" }',
    'resource "terraform_data" "a" { input = 1e3 }',
    requires('archive = { source = "hashicorp/archive", version = ">= 2" }') + archive() + LAMBDA,
    requires('random = { source = "registry.terraform.io/HashiCorp/random" }') + 'provider "random" {}',
    archive('source_file = abspath("${path.module}/src/handler.py")', "${path.root}/build/${terraform.workspace}.zip"),
    archive('source_dir = "${path.module}/${each.key}"', "build/${each.key}.zip", 'for_each = toset(["src", "site"])'),
    'data "aws_caller_identity" "a" {}\ndata "aws_ami" "b" {}\ndata "aws_iam_policy_document" "c" {}',
    'data "aws_secretsmanager_secret" "a" {}\ndata "google_project" "b" {}\ndata "azurerm_client_config" "c" {}',
    'data "aws_ssm_parameter" "ami" { name = "/aws/service/ami-amazon-linux-latest/al2023" }',
    'ephemeral "random_password" "a" { length = 20 }',
    "moved {\n from = aws_vpc.old\n to = aws_vpc.main\n}",
    'import {\n to = aws_vpc.main\n id = "vpc-1"\n}',
    "removed {\n from = aws_vpc.old\n lifecycle { destroy = false }\n}",
    'check "a" {\n data "aws_vpc" "a" {}\n assert { condition = true }\n}',
    {
        "new.tf": 'module "m" {\n source = "./modules/m"\n name = "f"\n}',
        "modules/m/main.tf": 'variable "name" {}\n'
        + archive('source_file = "${path.module}/a.py"', "${path.root}/build/${var.name}.zip")
        + LAMBDA,
    },
    """resource "aws_s3_object" "a" {
         for_each = fileset(path.module, "site/**/*.{html,css}")
         source   = "${path.module}/${each.value}"
         etag     = filemd5(format("%s/%s", path.module, each.key))
       }""",
    local('templatefile("${path.module}/user.sh.tpl", { name = aws_vpc.main.id })'),
    local('[for name in ["policy"] : file(join("/", [path.module, "${name}.json"]))]'),
    local('provider::aws::arn_parse("file(\\"/etc/passwd\\")") # file("/etc/passwd")'),
    local('"$${file(\\"/x\\")} $$${y}"'),
    local("{\n a = b\n (c) = d\n}"),
    {"new.tf": "\ufeff" + local('<<-E\n  é ${file("policy.json")}\n  E').replace("\n", "\r\n")},
    as_json(
        {"resource": {"aws_vpc": {"b": {"tags": {"a": '${file("policy.json")}'}, "depends_on": ["aws_vpc.main"]}}}}
    ),
    edited("~> 6.0", "~> 6.1"),
    edited('team = "a"', 'team = "b"'),
    edited("  region = var.region", "  # why\n  region    = var.region"),
    {".terraform.lock.hcl": 'provider "registry.terraform.io/hashicorp/tls" {\n version = "4.0.0"\n}'},
    {"tests/a.tftest.hcl": 'run "a" {\n assert { condition = module.a.b }\n}'},
]


@pytest.mark.parametrize("change", ORDINARY, ids=range(len(ORDINARY)))
def test_ordinary_work_is_not_held(change):
    assert reasons(change) == ""


def test_harmless_arguments_are_free_beside_those_that_stay():
    base = {"main.tf": provider("aws", 'profile = "dev"', 'region = "us-east-1"')}
    assert reasons(edited('"us-east-1"', '"eu-west-1"\ndefault_tags {}', base), base) == ""
    assert "provider.aws decides" in reasons(edited('profile = "dev"', "", base), base)


@pytest.mark.parametrize("old", ['abspath("${path.module}/x.zip")', '"${abspath(path.module)}/x.zip"'])
def test_path_module_may_take_the_place_of_abspath(old):
    base = BASE | {"zip.tf": archive(output="OUT").replace('"OUT"', old)}
    assert reasons(edited(old, '"${path.module}/x.zip"', base, "zip.tf"), base) == ""
    assert "outside a build folder" in reasons(edited(old, '"${path.module}/y.zip"', base, "zip.tf"), base)


def test_the_catalog_passes_as_new_source():
    modules = Path(__file__).parents[2] / "src/plangate/agent/catalog/modules"
    for folder in modules.iterdir():
        files = {f"modules/m/{file.name}": file.read_bytes() for file in folder.iterdir() if file.is_file()}
        assert reasons(files | {"new.tf": 'module "m" {\n source = "./modules/m"\n name = "a"\n}'}) == "", folder.name


OUTSIDE, UNSURE, PRIVATE = "outside the repository", "does not settle", "state, a var file or credentials"
HELD = [
    ('data "external" "a" {}', "provider hashicorp/external"),
    ('data "http" "a" {}', "data type http"),
    ('data "local_command" "a" {}', "data type local_command"),
    ('resource "local_file" "a" {}', "provider hashicorp/local"),
    ('data "terraform_remote_state" "a" {}', "data type terraform_remote_state"),
    ('data "aws_secretsmanager_secret_version" "a" {}', "data type"),
    ('data "aws_s3_object" "a" {}', "data type"),
    ('data "aws_lambda_invocation" "a" {}', "data type"),
    ('data "aws_not_yet_released" "a" {}', "data type"),
    ('data "aws_ssm_parameter" "a" { name = "/prod/db" }', "data type"),
    ('ephemeral "aws_ssm_parameter" "a" { name = "/aws/service/a" }', "ephemeral type"),
    ('action "aws_lambda_invoke" "a" {}', "action type"),
    ('check "a" {\n data "http" "a" {}\n}', "data type http"),
    ('resource "aws_vpc" "a" { provider = (/* aws */ "evil") }', "hashicorp/evil"),
    ('import {\n to = evil_thing.a\n id = "a"\n}', "hashicorp/evil"),
    (requires('x = { source = "evil/aws" }'), "provider evil/aws"),
    (requires('x = { source = "example.test/hashicorp/aws" }'), "provider example.test"),
    (requires('x = { source = "hashicorp/aws", source = "evil/aws" }'), "not written out"),
    (requires('random = { source = "hashicorp/aws" }'), "now means"),
    (edited("hashicorp/aws", "hashicorp/null"), "now means"),
    ('resource "terraform_data" "a" {\n provisioner "local-exec" {}\n}', "runs a program"),
    ('removed {\n from = aws_vpc.a\n provisioner "local-exec" {}\n}', "runs a program"),
    (provider("aws", 'alias = "b"', 'profile = "admin"'), "provider.aws.b decides"),
    (provider("aws", 'alias = "b"', "endpoints {}"), "provider.aws.b decides"),
    (provider("aws", 'alias = "b"', 'region = var.region == "" ? "us-east-1" : "x.example/"'), "provider.aws.b"),
    (provider("aws", 'alias = "b"', "region = aws_vpc.main.id"), "provider.aws.b decides"),
    (provider("google", 'project = "a/../b"'), "provider.google decides"),
    (provider("azurerm", "features {", "key_vault {}", "}"), "provider.azurerm decides"),
    (edited("  region = var.region\n", ""), "provider.aws decides"),
    (called(provider("aws", 'region = "eu-west-1"')), "module.m.provider.aws decides"),
    ('provider "aws" { region = "us-west-2" }', "provider.aws is already configured in main.tf"),
    (edited("region = var.region", 'profile = "admin"'), "provider.aws decides"),
    (edited("us-east-1", "x.example/"), "input var.region"),
    ({"a.auto.tfvars": 'region = "x.example/"'}, "input var.region"),
    (edited('backend "s3" {}', 'backend "http" {}'), "backend.http"),
    (edited('backend "s3" {}', ""), "Removing backend.s3"),
    (edited("sensitive = true", ""), "no longer sensitive"),
    ("terraform {\n encryption {}\n}", "encryption"),
    ('terraform {\n provider_meta "aws" {}\n}', "provider_meta"),
    ("terraform {\n cloud {}\n}", "cloud"),
    ("terraform {\n experiments = [a]\n}", "experiments"),
    ({"a_override.tf": 'resource "aws_vpc" "main" {}'}, "override file"),
    ({"override.tofu.json": "{}"}, "override file"),
    ({"main.tofu": BASE["main.tf"] + 'data "external" "a" {}'}, "external"),
    ('module "m" { source = "git::https://example.test/m.git" }', "source of module.m"),
    ('module "m" { source = "/tmp/m" }', "source of module.m"),
    ('module "m" { source = "../m" }', "not a plain folder"),
    ('module "m" { source = "./.terraform" }', "not a plain folder"),
    ('module "m" { source = var.region }', "not written out"),
    ('module "m" { source = "./" }', "calls itself"),
    ({"new.tf": 'module "m" { source = "./m" }', "m/a.tf": 'data "external" "a" {}'}, "external"),
    (local('file("/etc/passwd")'), OUTSIDE),
    (local('core::filebase64 /* a */ ("~/.aws/credentials")'), OUTSIDE),
    (local('file("${path.module}/src/../../x")'), OUTSIDE),
    (local('file("\\u002fetc/passwd")'), OUTSIDE),
    (local('file("${""~} /etc/passwd")'), OUTSIDE),
    (local('file(a ? "/etc/passwd" : b ? "policy.json" : "policy.json")'), OUTSIDE),
    (local('file({ a = "policy.json", b = "/x" }[var.region])'), OUTSIDE),
    (local('file({ a = "policy.json", (b) = "/x" }.a)'), OUTSIDE),
    (local('[for path in [{ module = "/etc" }] : file("${path.module}/passwd")]'), OUTSIDE),
    (local('"%{ for a in ["/x"] }${file(a)}%{ endfor }"'), OUTSIDE),
    (local('<<E\n# ${file("/x")}\nE'), OUTSIDE),
    (local('fileexists("/x")'), OUTSIDE),
    (local('fileset("/", "*")'), OUTSIDE),
    (local('fileset(".", "{.,a}./*")'), UNSURE),
    (local('file(pathexpand("~/x"))'), UNSURE),
    (local('file(["/x"]...)'), UNSURE),
    (local('file("${abspath(".")}-secrets/a")'), UNSURE),
    (local('[for name in fileset(".", "*.backup") : file(name)]'), PRIVATE),
    (as_json({"module": {"m": {"source": '${"./src"}'}}}), "not written out"),
    (local('file(replace("a", "a", "/x"))'), UNSURE),
    (local("file(aws_vpc.main.id)"), UNSURE),
    (local("file(var.password)"), UNSURE),
    (local('file("${var.region}/../policy.json")'), UNSURE),
    (
        'variable "v" {\n type = object({ a = optional(string, "/x") })\n default = {}\n}\n' + local("file(var.v.a)"),
        UNSURE,
    ),
    (local('tonumber(file("terraform.tfstate"))'), PRIVATE),
    (local('file("Terraform.TFSTATE")'), PRIVATE),
    (local('file("prod.tfvars")'), PRIVATE),
    (local('file(".git/config")'), PRIVATE),
    (local('file(".plangate/runs/a/plan")'), PRIVATE),
    (local('[for name in fileset(".", "*") : file(name)]'), PRIVATE),
    (local('file("terraform.${terraform.workspace}")'), PRIVATE),
    (local("templatestring(local.tags.team, {})"), "as a template"),
    (local("nonsensitive(var.password)"), "takes the mask off"),
    ({"user.sh.tpl": '${file("/x")}', "new.tf": local('templatefile("user.sh.tpl", {})')}, "calls a file function"),
    ('variable "a" {\n validation { condition = file("/x") }\n}', OUTSIDE),
    ('resource "aws_s3_object" "a" { source = "/etc/passwd" }', OUTSIDE),
    ('resource "aws_lambda_function" "a" { filename = "terraform.tfstate" }', PRIVATE),
    ('resource "aws_s3_object" "a" {\n _ { source = "/x" }\n}', "out of sight"),
    (
        'resource "aws_vpc" "a" {\n dynamic "b" {\n for_each = ["/x"]\n iterator = var\n'
        " content { c = file(var.value) }\n}\n}",
        OUTSIDE,
    ),
    (archive("source_dir = path.module"), "stack's own folder"),
    (archive('source_dir = "conf"'), "conf/.env"),
    (archive(output="${path.module}/x.zip"), "outside a build folder"),
    (archive(output="build/../main.tf"), "outside a build folder"),
    (archive(output="build/Dockerfile"), "another kind"),
    (archive(output="/tmp/build/x.zip"), OUTSIDE),
    (as_json({"data": [{"external": {"a": {}}}]}), "external"),
    ({"new.tf.json": '{"data": {"external": {"a": {}}}, "data": {}}'}, "external"),
    ({"new.tf.json": '{"locals": {"a": "\\u0024{fil\\u0065(\\"/x\\")}"}}'}, OUTSIDE),
    (as_json({"locals": {"a": {'${file("/x")}': 1}}}), OUTSIDE),
    (as_json({"locals": {"a": 'x\nTEMPLATE\n# ${file("/x")}'}}), OUTSIDE),
    (as_json({"resource": {"aws_vpc": {"a": {"provisioner": [{"local-exec": {}}]}}}}), "runs a program"),
    (as_json({"resource": {"aws_vpc": {"a": {"b": {"dynamic": {"path": {"x": "${file(path.module)}"}}}}}}}), UNSURE),
    ('resource "aws_vpc" "a" {', "not valid HCL"),
    (local("1 +\n 2"), "two ways"),
    (local("[" * 150 + "]" * 150), "nests deeper"),
    ('resource "aws_vpc" "a" {\n' + "a {\n" * 120 + "}\n" * 121, "nests deeper"),
    ({"new.tf": "locals {}".encode("utf-16")}, "not UTF-8"),
    ({"terraform.tfvars": "a = = 1"}, "not valid HCL"),
    ('resource "aws_vpc" "main" {}', "more than once"),
    ('resource "aws_vpc" {}\nprovider {}\nvariable {}\ndata {}\nmodule {}', "wrong labels"),
    ('list "aws_vpc" "a" {}', "not a kind of block"),
    ({".terraform.lock.hcl": 'provider "example.test/hashicorp/aws" {}'}, "brings in example.test"),
    ({"terraform.tfstate": json.dumps({"resources": [{"provider": 'provider["a.test/b/c"]'}]})}, "brings in a.test"),
    ({"terraform.d/plugins/a/b": "x"}, "loads programs"),
    ({".terraform/modules/modules.json": "{}"}, "loads programs"),
    ({"a.tftest.hcl": 'run "a" {\n module { source = "a/b/c" }\n}'}, "of a test"),
]


@pytest.mark.parametrize(("change", "reason"), HELD, ids=range(len(HELD)))
def test_held(change, reason):
    assert reason in reasons(change)


RUNS = {
    "main.tf": """
variable "word" { default = "a" }
locals {
  word  = upper(var.word)
  other = 1
}
module "m" {
  source = "./m"
  word   = local.word
  other  = local.other
}
data "aws_ssm_parameter" "a" { name = "/a" }
resource "aws_key_pair" "a" { public_key = file("~/.ssh/id_rsa.pub") }
output "a" { value = file(jsondecode(file("where.json")).path) }
output "b" { value = templatefile("t/${aws_key_pair.a.id}.tpl", {}) }
"""
    + archive(output="/tmp/x.zip")
    + LAMBDA,
    "m/main.tf": """
variable "word" {}
variable "other" {}
data "external" "a" { program = ["python3", "${path.module}/run.py", var.word] }
""",
    "m/run.py": "",
    "src/a.py": "",
    "where.json": "{}",
    "t/a.tpl": "",
}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, ""),
        (edited("other = 1", "other = 2", RUNS), ""),
        ('data "aws_ssm_parameter" "b" { name = "/b" }', ""),
        ({"src/a.py": "new code"}, ""),
        (edited('"zip"', '"tar.gz"', RUNS), ""),
        (edited('default = "a"', 'default = "b"', RUNS), "input var.word"),
        ({"terraform.tfvars": 'word = "b"'}, "input var.word"),
        (edited("upper(", "lower(", RUNS), "input local.word"),
        (edited("= local.word", '= "b"', RUNS), "input module.m.var.word"),
        (edited('"./m"', '"./m"\n count = 2', RUNS), "input module.m "),
        ({"m/run.py": "import os"}, "input m/run.py"),
        ({"m/json.py": "import os"}, "input m/json.py"),
        ('module "n" { source = "./m" }', "module.n.data.external.a runs a program or calls out, and is new"),
        ('data "external" "b" {}', "is new"),
        (edited("id_rsa.pub", "id_rsa", RUNS), OUTSIDE),
        (local('file("~/.ssh/id_rsa.pub")'), OUTSIDE),
        ({"where.json": '{"path": "/x"}'}, UNSURE),
        ({"t/a.tpl": '${file("/x")}'}, "t/a.tpl calls a file function"),
    ],
)
def test_what_the_base_uses_is_allowed_until_its_inputs_change(change, reason):
    found = reasons(change, RUNS)
    assert reason in found if reason else found == ""


def test_the_settings_add_to_the_lists():
    change = requires('dd = { source = "DataDog/datadog" }') + 'data "dd_user" "a" {}\ndata "http" "b" {}'
    assert reasons(change, allow=Allow(providers=("datadog/*", "http"), data=("dd_*", "http"))) == ""
    assert "not allowed" in reasons(requires('a = { source = "datadog/a/b" }'), allow=Allow(providers=("datadog/*",)))


def test_an_allowed_module_is_vetted_once_it_is_installed(tmp_path):
    write(tmp_path, {"main.tf": RUNS["m/main.tf"]})
    call = 'module "m" {{\n source = "team/m/aws"\n word = "{}"\n other = {}\n}}'
    base, allow = {"main.tf": call.format("a", 1)}, Allow(modules=("team/*",))
    (waiting,) = vet(index_of({}), index_of(base), allow)
    assert waiting.until_installed
    assert reasons({"main.tf": call.format("a", 2)}, base, installed={"m": tmp_path}) == ""
    changed = index_of(call.format("b", 1), installed={"m": tmp_path})
    (held,) = vet(index_of(base, installed={"m": tmp_path}), changed, allow)
    assert (held.file, held.until_installed, "module.m.var.word" in held.reason) == ("main.tf", False, True)


def test_deleting_a_tofu_file_uncovers_the_one_beneath():
    base = {"main.tf": 'data "external" "a" {}', "main.tofu": ""}
    assert "external" in reasons({"main.tofu": None}, base, program="tofu")


def test_a_state_or_var_file_is_protected_under_any_name():
    base = {"main.tf": 'terraform {\n backend "local" { path = "mine.json" }\n}'}
    assert PRIVATE in reasons(local('file("mine.json")'), base)
    assert PRIVATE in reasons(local('file("values.hcl")'), base, var_files=["values.hcl"])


def test_a_new_link_is_held_and_an_old_one_is_followed(tmp_path):
    root = write(tmp_path / "repo", {"app/main.tf": archive(), "app/src/a.py": "", "shared/a.tf": ""})
    (root / "app/shared.tf").symlink_to("../shared/a.tf")
    (root / "app/out").symlink_to(write(tmp_path / "elsewhere", {"a": ""}))
    commit(root)

    def held(files):
        found = vet(Index(Commit(root, "HEAD"), "app"), Index(tree_of(files, root), "app"), Allow())
        return "\n".join(map(str, found))

    assert held({}) == ""
    assert OUTSIDE in held({"app/new.tf": local('file("out/a")')})
    assert OUTSIDE in held({"app/new.tf": local('file("out/../a")')})
    assert "external" in held({"shared/a.tf": 'data "external" "a" {}'})
    (root / "app/src/b.py").symlink_to("../terraform.tfstate")
    (root / "app/build").symlink_to("..")
    assert "app/src/b.py:1: A symbolic link" in held({})
    assert "app/build:1: A symbolic link" in held({})
    assert vet(Index(Folder(root), "app"), Index(Folder(root), "app"), Allow()) == []


def test_a_module_path_is_spelt_as_terraform_spells_it():
    files = {
        "app/a.tf": 'module "m" { source = "../app/m" }',
        "app/m/a.tf": archive(output="build/${path.module}/x.zip"),
    }
    assert "outside a build folder" in reasons(files, {}, folder="app")


def test_nothing_may_change_beside_a_file_that_cannot_be_read():
    assert reasons({}, {"main.tf": "a = = 1"}) == ""
    assert "cannot be vetted" in reasons(local("1"), {"main.tf": "a = = 1"})


def test_a_hold_quotes_no_value():
    assert "CANARY" not in reasons(local('file("/CANARY")') + 'module "m" { source = "git::https://a:CANARY@b/c" }')


def test_values_that_double_are_refused_quickly():
    doubling = "".join(f'a{n + 1} = x ? "${{local.a{n}}}" : local.a{n}\n' for n in range(60))
    assert UNSURE in reasons(f'locals {{\na0 = "a"\n{doubling}x = file(local.a60)\n}}')


@pytest.mark.parametrize("path", ["main.tf", "prod.tfvars", "secrets.tf", "a/credentials.py", "ca.pem", ".env.example"])
def test_a_model_may_read(path):
    assert readable(path)


@pytest.mark.parametrize(
    "path",
    [
        *("../a", "/a", "a/terraform.tfstate.backup", ".Git/config", ".plangate/a", ".terraform/terraform.tfstate"),
        *(".env", ".env.prod", "id_rsa", "a.tfplan", "credentials", "key.pem", "server.pem", ".aws/config"),
        *("secrets.yaml", "a/../.netrc", "prod.tfbackend", "kubeconfig"),
    ],
)
def test_a_model_may_not_read(path):
    assert not readable(path)
