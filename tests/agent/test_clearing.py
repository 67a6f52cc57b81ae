"""Held source runs only once the person has read and cleared it."""

import subprocess

from plangate.runs.store import Run
from tests.agent.scripts import APPLY, PLAN, Visitor, asked, put
from tests.doubles.model_servers import call
from tests.support import commit, data, plangate, write

MODULE = {
    "main.tf": 'variable "name" {\n  type        = string\n  description = "What to call it."\n}\n'
    'resource "terraform_data" "inner" {\n  input = var.name\n}\noutput "id" {\n  value = terraform_data.inner.id\n}\n',
    "README.md": "# The thing\n",
}


class Reader(Visitor):
    def __init__(self, *agrees):
        super().__init__()
        self.agrees = list(agrees)

    def agree(self, question):
        self.questions.append(question)
        return self.agrees.pop(0)


def runs(mark):
    return (
        f'resource "terraform_data" "run" {{\n  provisioner "local-exec" {{\n    command = "touch {mark}"\n  }}\n}}\n'
    )


def released(folder, files, tag):
    commit(write(folder, files))
    subprocess.run(["git", "-C", folder, "tag", tag], check=True)
    return f"git::file://{folder}?ref={tag}"


def calling(source, more='  name   = "x"\n'):
    return f'module "m" {{\n  source = "{source}"\n{more}}}\n'


def test_cleared_source_is_planned_and_on_the_card_and_a_later_change_is_asked_again(terraform, tmp_path, monkeypatch):
    folder, person = write(tmp_path / "stack", {"main.tf": data("a")}), Reader(True, False)
    other = put("run.tf", runs(tmp_path / "other"))
    script = [put("run.tf", runs(tmp_path / "ran")), put("b.tf", data("b")), other, other, PLAN, APPLY]
    report, model = asked(folder, monkeypatch, "run it", script, person)
    assert len(person.questions) == 2 and f'+    command = "touch {tmp_path}/ran"' in person.questions[0]
    assert all("The person did not clear it" in answer for answer in model.heard[3:5])
    assert any(note.startswith("Held, and cleared: run.tf:1") for note in report.notes)
    assert '"cleared"' in (Run(folder, report.run).repository / ".plangate/audit.jsonl").read_text()
    assert plangate("apply", report.run, "--digest", report.digest, cwd=folder).returncode == 0
    assert (tmp_path / "ran").exists() and not (tmp_path / "other").exists()


def test_a_cleared_backend_takes_the_state(terraform, tmp_path, monkeypatch):
    folder, person = write(tmp_path, {"main.tf": data("a")}), Reader(True)
    backend = 'terraform {\n  backend "local" {\n    path = "kept.tfstate"\n  }\n}\n'
    report, _ = asked(folder, monkeypatch, "keep it there", [put("backend.tf", backend), PLAN, APPLY], person)
    assert "decides where state and credentials go" in person.questions[0]
    done = plangate("apply", report.run, "--digest", report.digest, cwd=folder)
    assert done.returncode == 0, done.stderr
    assert "terraform_data" in (folder / "kept.tfstate").read_text()


def test_with_nobody_there_it_is_refused(terraform, tmp_path, monkeypatch):
    folder = write(tmp_path, {"main.tf": data("a")})
    report, model = asked(folder, monkeypatch, "run it", [put("run.tf", runs("x")), "No.", "No."])
    assert "Nobody is there to clear it" in model.heard[1] and report.digest is None


def test_what_could_show_a_secret_or_cannot_be_vetted_is_never_offered(terraform, tmp_path, monkeypatch):
    files = {"main.tf": 'variable "password" {}\n', "terraform.tfvars": 'password = "CANARY-9d2x"\n'}
    folder, person = write(tmp_path, files), Reader()
    values = ['file("terraform.tfvars")', "strrev(var.password)", "nonsensitive(var.password)"]
    tries = [put("x.tf", f'{runs("x")}output "x" {{\n  value = {value}\n}}\n') for value in values]
    tries += [put("x.tf", runs("x") + 'mystery "a" {}\n'), put("override.tf", runs("x"))]
    _, model = asked(folder, monkeypatch, "run it", [tries, "No.", "No."], person)
    assert not person.questions and all("That source is held" in answer for answer in model.heard[1:6])
    assert b"CANARY" not in model.received


def test_a_new_module_is_asked_about_once_and_can_then_be_read(terraform, tmp_path, monkeypatch):
    source = released(tmp_path / "module", MODULE, "v1")
    folder, person = write(tmp_path / "stack", {"main.tf": data("a")}), Reader(True)
    reads = [call("read_module", address="module.m", part=part) for part in ("inputs", "outputs", "readme")]
    script = [put("m.tf", calling(source, "")), put("m.tf", calling(source)), reads, PLAN, APPLY, APPLY]
    report, model = asked(folder, monkeypatch, "use it", script, person)
    assert "The inputs of module.m are:\nname (type" in model.heard[1]
    assert model.heard[3:6] == ["name (type = string, required): What to call it.", "id", "# The thing"]
    assert len(person.questions) == 1 and source in person.questions[0]
    assert "module.m.terraform_data.inner" in [change.address for change in report.review.changes]


def test_what_a_cleared_module_runs_is_shown_and_asked_about(terraform, tmp_path, monkeypatch):
    source = released(tmp_path / "module", MODULE | {"run.tf": runs("inside")}, "v1")
    folder, person = write(tmp_path / "stack", {"main.tf": data("a")}), Reader(True, False)
    report, model = asked(folder, monkeypatch, "use it", [put("m.tf", calling(source)), "No.", "No."], person)
    assert "touch inside" in person.questions[1] and "did not clear" in model.heard[1] and report.digest is None


def test_a_module_in_use_may_go_to_a_tag_but_not_a_branch_a_commit_or_a_new_provider(terraform, tmp_path, monkeypatch):
    module = tmp_path / "module"
    first, second = released(module, MODULE, "v1"), released(module, {"more.tf": data("more")}, "v2")
    sha = subprocess.run(["git", "-C", module, "rev-parse", "HEAD"], capture_output=True, text=True).stdout.strip()
    both = released(module, {"more.tf": data("both")}, "both")
    for branch in ("work", "both"):
        subprocess.run(["git", "-C", module, "branch", branch], check=True)
    third = released(module, {"more.tf": 'resource "datadog_monitor" "a" {}\n'}, "v3")
    folder = write(tmp_path / "stack", {"main.tf": calling(first)})
    refused = [*(first.replace("=v1", f"={ref}") for ref in ("work", sha, "none")), both, third]
    script = [[put("main.tf", calling(source)) for source in (*refused, second)], PLAN, APPLY]
    report, model = asked(folder, monkeypatch, "upgrade", script)
    assert all("The source of module.m is not allowed" in answer for answer in model.heard[1:5])
    assert "brings the provider hashicorp/datadog" in model.heard[5]
    assert "module.m.terraform_data.more" in [change.address for change in report.review.changes]


def test_a_command_that_would_be_masked_is_not_offered(terraform, tmp_path, monkeypatch):
    login = 'locals {\n  token = "CANARY-kept-5w"\n}\n'
    folder, person = write(tmp_path, {"main.tf": login}), Reader(True)
    disguised = put("run.tf", 'locals {\n  password = "touch ran"\n}\n' + runs("ran"))
    in_url = put("run.tf", runs("a://b:;id;@c"))
    plain = call("edit_config", filename="main.tf", old="", new=runs("seen"))
    _, model = asked(folder, monkeypatch, "run it", [disguised, in_url, plain, "No.", "No."], person)
    assert all("looks like a secret" in answer for answer in model.heard[1:3]) and model.heard[3].startswith("Wrote")
    [question] = person.questions
    assert "touch seen" in question and "CANARY" not in question
