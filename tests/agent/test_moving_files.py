"""A model moves and removes only what it could write, and reads a repository's READMEs and CI files."""

from tests.agent.scripts import APPLY, PLAN, asked, deployed, put
from tests.doubles.model_servers import call
from tests.support import commit, data, plangate, write

READS = 'resource "terraform_data" "page" {\n  input = file("${path.module}/page.txt")\n}\n'


def move(name, to):
    return call("move_file", filename=name, to=to)


def remove(name):
    return call("remove_file", filename=name)


def test_files_are_moved_and_removed_on_approval(terraform, tmp_path, monkeypatch):
    files = {"main.tf": data("a"), "page.tf": READS, "page.txt": "hello\n", "old.tf": "# Nothing is left.\n"}
    folder = deployed(write(tmp_path, files))
    point = call("edit_config", filename="page.tf", old="/page.txt", new="/site/page.txt")
    script = [[move("main.tf", "a.tf"), remove("old.tf"), move("page.txt", "site/page.txt")], PLAN, point, PLAN, APPLY]
    report, model = asked(folder, monkeypatch, "tidy up", script)
    assert "A moved file would be lost" in model.heard[4] and (folder / "main.tf").exists()
    assert plangate("apply", report.run, "--digest", report.digest, cwd=folder).returncode == 0
    assert (folder / "a.tf").read_text() == data("a") and (folder / "site/page.txt").read_text() == "hello\n"
    assert not any((folder / name).exists() for name in ("main.tf", "old.tf", "page.txt"))


def test_a_move_or_a_removal_reaches_no_further_than_a_write(terraform, tmp_path, monkeypatch):
    login = 'locals {\n  password = "CANARY-literal-3v"\n}\n'
    runs = 'data "external" "x" {\n  program = ["true"]\n}\n'
    files = {"main.tf": data("a"), "login.tf": login, ".env": "A=CANARY\n", "notes.txt": "mine\n", "README.md": "Hi\n"}
    folder = write(write(tmp_path, {"other/main.tf": data("b"), ".git/HEAD": ""}) / "stack", files)
    tries = [
        *map(remove, ["main.tf", ".env", "notes.txt", "README.md", "../other/main.tf"]),
        *(move("main.tf", to) for to in ("main.txt", "login.tf", "../other/a.tf", "override.tf", ".hidden.tf")),
        move(".env", "env.txt"),
        move("login.tf", "login.txt"),
        move("run.txt", "run.tf"),
    ]
    report, model = asked(folder, monkeypatch, "tidy up", [put("run.txt", runs), tries, "No.", "No."])
    assert [answer[:6] for answer in model.heard[2:15]] == ["Error:"] * 13 and "is held" in model.heard[14]
    assert report.digest is None and b"CANARY" not in model.received


def test_readmes_and_ci_files_are_read_masked_and_never_written(terraform, tmp_path, monkeypatch):
    workflow = "name: Deploy\nenv:\n  API_TOKEN: CANARY-workflow-8h3k2\n"
    files = {"README.md": "Use dev first.\n", ".github/workflows/ci.yml": workflow, "envs/dev/main.tf": data("a")}
    commit(write(tmp_path, files | {"other/x.txt": "CANARY\n"}))
    (tmp_path / "envs/README.md").symlink_to("../other/x.txt")
    names = ["../../README.md", "../../.github/workflows/ci.yml", "../README.md"]
    script = [[*(call("read_config", filename=name) for name in names), put(names[1], "{}")], "No.", "No."]
    _, model = asked(tmp_path / "envs/dev", monkeypatch, "how is it deployed?", script)
    assert "../../README.md (read only)" in model.heard[0] and b"CANARY" not in model.received
    assert "Use dev first." in model.heard[1] and "name: Deploy" in model.heard[2]
    assert all(answer.startswith("Error") for answer in model.heard[3:5])
