"""The checks before the person is asked, skills, and edits to a Dockerfile."""

import shutil

import pytest

from plangate.agent.skills import Skills
from plangate.core.errors import InputError
from plangate.core.settings import Settings, parse_settings
from plangate.toolchain import packages, wheels
from tests.agent.scripts import APPLY, PLAN, asked, put
from tests.checks.programs import hadolint  # noqa: F401
from tests.doubles.model_servers import call
from tests.support import data, plangate, plangate_json, snapshot, write

IMAGE = 'FROM python:3.12-slim\nWORKDIR /app\nCMD ["python", "app.py"]\n'


def approve(folder, report):
    return plangate_json("apply", report.run, "--digest", report.digest, cwd=folder)


def test_only_new_failures_go_back_to_the_model(terraform, tmp_path, monkeypatch):
    packages.install("tflint")
    write(tmp_path, {"main.tf": 'variable "old" {\n  type    = string\n  default = "x"\n}\n'})
    unused = 'variable "new" {\n  type    = string\n  default = "y"\n}\n'
    script = [[put("a.tf", data("a") + unused), PLAN], APPLY, [put("a.tf", data("a")), PLAN, APPLY]]
    report, model = asked(tmp_path, monkeypatch, "add a", script)
    sent_back = model.heard[3]
    assert '"new" is declared but not used' in sent_back and '"old" is declared' not in sent_back
    with_the_plan = model.heard[2]
    assert '"new" is declared but not used' in with_the_plan and '"old" is declared' not in with_the_plan
    assert report.status == "waiting" and not any("failed" in note for note in report.notes)
    assert any(note.startswith("You need to do") and '"old"' in note for note in report.notes)


def test_a_missing_scanner_is_on_the_card_and_is_not_downloaded(terraform, tmp_path, monkeypatch):
    monkeypatch.setenv("PLANGATE_CACHE", str(tmp_path / "cache"))
    (tmp_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path))
    folder = write(tmp_path / "stack", {"main.tf": data("old")})
    report, _ = asked(folder, monkeypatch, "add a", [[put("a.tf", data("a")), PLAN, APPLY]])
    assert report.status == "waiting" and "Not checked: tflint: tflint is not installed." in " ".join(report.notes)
    assert not list((tmp_path / "cache" / "programs").iterdir())

    write(folder, {"plangate.toml": '[check]\nrequired = ["tflint"]\n'})
    report, _ = asked(folder, monkeypatch, "add a", [[put("a.tf", data("a")), PLAN, APPLY]])
    assert report.status == "blocked" and "tflint" in report.demands.impossible


@pytest.mark.usefixtures("hadolint")
def test_a_dockerfile_is_checked_approved_and_written_with_nothing_applied(terraform, tmp_path, monkeypatch):
    wheels.install("kingfisher-bin")
    old = IMAGE.replace("WORKDIR", "ENV DB_PASSWORD CANARY-41x\nWORKDIR").replace("\n", "\r\n")
    write(tmp_path, {"Dockerfile": old})
    bad = call("edit_config", filename="Dockerfile", old="WORKDIR /app", new="RUN cd /srv")
    good = call("edit_config", filename="Dockerfile", old="RUN cd /srv", new="WORKDIR /srv")
    script = [call("read_config", filename="Dockerfile"), [bad, APPLY], good, "It now works in /srv."]
    report, model = asked(tmp_path, monkeypatch, "work in /srv", script)
    assert '<skill name="dockerfile">' in model.heard[1] and "DL3003" in model.heard[3]
    assert "CANARY" not in f"{model.heard} {report}"
    assert (report.status, report.review.changes) == ("waiting", []) and "+WORKDIR /srv" in report.diff
    assert snapshot(tmp_path) == {"Dockerfile": old.encode()}
    assert "nothing to apply" in approve(tmp_path, report)["answer"]
    assert snapshot(tmp_path) == {"Dockerfile": old.replace("/app", "/srv").encode()}
    assert plangate("verify", report.run, cwd=tmp_path).returncode == 0


def test_a_dockerfile_edited_meanwhile_is_not_overwritten(terraform, tmp_path, monkeypatch):
    write(tmp_path, {"main.tf": data("old"), "app/Dockerfile": IMAGE})
    report, _ = asked(tmp_path, monkeypatch, "use 3.13", [[put("app/Dockerfile", IMAGE.replace("12", "13")), APPLY]])
    assert report.status == "waiting" and not report.review.changes
    write(tmp_path, {"app/Dockerfile": "FROM scratch\n"})
    done = plangate("apply", report.run, "--digest", report.digest, cwd=tmp_path)
    assert done.returncode == 1 and (tmp_path / "app/Dockerfile").read_text() == "FROM scratch\n"


def test_a_dockerfile_goes_along_with_a_plan(terraform, tmp_path, monkeypatch):
    write(tmp_path, {"main.tf": data("old")})
    script = [[put("Dockerfile", IMAGE), put("a.tf", data("a")), PLAN, APPLY]]
    report, _ = asked(tmp_path, monkeypatch, "add an image and a", script)
    assert report.review.counts.create == 2 and approve(tmp_path, report)["status"] == "applied"
    assert (tmp_path / "Dockerfile").read_text() == IMAGE


def test_skills_follow_the_files_and_instructions_are_always_given(terraform, tmp_path, monkeypatch):
    own = {"plangate-skills/terraform.md": "Tag all with a team.", "AGENTS.md": "Answer in French."}
    write(tmp_path, {"main.tf": data("old"), "site.yml": "- hosts: all\n", **own})
    reads = [call("read_config", filename=name) for name in ("site.yml", "main.tf", "main.tf")]
    _, model = asked(tmp_path, monkeypatch, "what is here?", [*reads, "Deux fichiers."])
    assert '"ansible"' in model.heard[1] and "Tag all" not in model.heard[1]
    assert "for_each" in model.heard[2] and "Tag all" in model.heard[2] and "<skill" not in model.heard[3]
    assert "Answer in French." in str(model.requests[0])


@pytest.mark.parametrize(
    ("path", "text", "name"),
    [
        ("envs/a/main.tofu", "", "terraform"),
        ("live/terragrunt.hcl", "", "terragrunt"),
        ("k8s/web.yaml", "apiVersion: v1\n", "kubernetes"),
        ("base/kustomization.yaml", "resources: []\n", "kustomize"),
        ("chart/values-prod.yaml", "replicas: 2\n", "helm"),
        ("api/Dockerfile.dev", "", "dockerfile"),
        ("stack.yml", "Resources:\n  A:\n    Type: AWS::S3::Bucket\n", "cloudformation"),
        ("site.yml", "- hosts: all\n", "ansible"),
        ("Pulumi.yaml", "name: a\nruntime: python\n", "pulumi"),
    ],
)
def test_each_tool_has_one_skill(tmp_path, path, text, name):
    given = Skills(tmp_path, Settings()).touching(path, text)
    assert given.count("<skill") == 1 and f'name="{name}"' in given


def test_a_team_s_skill_names_its_files_and_shows_no_secret(tmp_path):
    skill = '\ufeff---\r\nname: db\r\nfiles: "db/*"\r\n---\r\nGröße. password = "CANARY-9z1"\r\n'
    write(tmp_path, {"team/db/SKILL.md": skill})
    skills = Skills(tmp_path, parse_settings(b'[agent]\nskills = ["team"]\n'))
    assert skills.touching("web/a.txt", "") == ""
    given = skills.touching("db/a.txt", "")
    assert "Größe" in given and "CANARY" not in given and "\r" not in given


@pytest.mark.parametrize("name", ["missing.md", ".env", "../outside.md", "long.md"])
def test_instructions_that_cannot_be_given_are_an_error(tmp_path, name):
    write(tmp_path, {"repository/.env": "A=1", "outside.md": "x", "repository/long.md": "x" * 40_000})
    with pytest.raises(InputError, match="instructions"):
        Skills(tmp_path / "repository", parse_settings(f'[agent]\ninstructions = ["{name}"]'.encode())).instructions()
