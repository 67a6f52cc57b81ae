"""The approval binds what provisioners and hooks load when the apply runs them."""

import pytest

from plangate.core.plan import Action, Change, Plan
from plangate.core.stack import Watched
from plangate.engines.terraform.workspace.input_hashes import edited, with_loaded
from plangate.hcl.files.loaded_at_apply import loaded_by_provisioners
from plangate.hcl.index import Index
from plangate.repo.tree import Folder
from tests.engines.terragrunt.layouts import hook, repository, unit
from tests.support import applied, apply, commit, planned, status, write

FILES = {
    ".gitignore": "ignored.*\nbuild/\n*.log\n",
    "app/build/out.bin": "built\n",
    "app/tool.js": "eval(text)\n",
    "other/build/out.bin": "built\n",
    "README.md": "words\n",
    "app/lib.sh": ". ../shared/deep.sh\n",
    "app/ignored.sh": "true\n",
    "app/deploy.log": "earlier\n",
    "app/tool.py": "import helper\nprint(2 * 3, *[])\n",
    "app/pack.py": 'import os\nos.system("tar cf /tmp/a .")\n',
    "app/site.yml": "- roles: [web]\n",
    "app/helper.py": "a = 1\n",
    "shared/deep.sh": "true\n",
    "site/index.html": "hello\n",
}


def provisioner(more=""):
    inner = f'provisioner "local-exec" {{\ncommand = "sh deploy.sh"\n{more}\n}}'
    return f'resource "terraform_data" "a" {{\n{inner}\n}}\n'


def is_bound(root, script, path, action=Action.CREATE, more="", main=""):
    commit(write(root, FILES | {"app/main.tf": main or provisioner(more), "app/deploy.sh": script}))
    change = Change(
        address="terraform_data.a", block="terraform_data.a", type="terraform_data", name="a", action=action
    )
    loaded = loaded_by_provisioners(Index(Folder(root), "app", "terraform"), Plan(changes=[change]), str(root))
    watched = with_loaded(root, "app", Watched([], [], [], {}), loaded)
    assert edited(root, watched) == []
    write(root, {path: "edited\n"})
    return edited(root, watched) == [path]


@pytest.mark.parametrize(
    ("script", "path", "bound"),
    [
        (". ./lib.sh", "shared/deep.sh", True),
        (". ./ignored.sh\r\n", "app/ignored.sh", True),
        ("python3 tool.py", "app/helper.py", True),
        ("[ ! -f local.sh ] || . ./local.sh", "app/local.sh", True),
        ('for step in ../shared/*.sh; do sh "$step"; done', "shared/new.sh", True),
        ("cp -r ../site /srv", "site/new.html", True),
        ('. "$HELPER"', "site/index.html", True),
        ("docker build -t app .", "app/helper.py", True),
        ("ansible-playbook site.yml", "shared/deep.sh", True),
        ("zip -r /tmp/a.zip .", "app/new.txt", True),
        ("zip -r /tmp/a.zip .", "app/build/out.bin", True),
        ("zip -r /tmp/a.zip .", "app/build/new.bin", True),
        ("ansible-playbook site.yml", "app/group_vars/all.yml", True),
        ('. "$HELPER"', "app/ignored.sh", True),
        ('. "$HELPER"', "shared/new.sh", True),
        ("node tool.js", "site/index.html", True),
        ("zip -r /tmp/a.zip .", "app/deploy.log", False),
        ('. "$HELPER"', "other/build/out.bin", False),
        ("zip -qr /tmp/a.zip *", "app/helper.py", True),
        ("cat *.sql", "app/new.sql", True),
        ("python3 pack.py", "app/new.txt", True),
        ("python3 tool.py", "app/new.txt", False),
        ("cd ../site\nNAME=a npm run build", "site/new.js", True),
        ("docker build -t app ..", "site/new.html", True),
        ("docker build -f ../Dockerfile ..", "other/build/out.bin", True),
        ("cd .. && zip -r /tmp/a.zip .", "other/build/new.bin", True),
        ('cd "$(git rev-parse --show-toplevel)" && tar cf /tmp/a.tar .', "site/new.html", True),
        ("zip -r /tmp/a.zip .", "site/index.html", False),
        ("zip -r /tmp/a.zip .", "app/.main.tf.swp", False),
        ("cd .. && sh shared/deep.sh", "site/new.html", False),
        ("cat *.sql", "app/new.txt", False),
        ("node tool.js", "other/build/new.js", False),
        ("cat site.yml", "app/notes.md", False),
        ("if true; then . ./lib.sh; fi", "README.md", False),
        ('. "$HELPER"', "apply.txt", False),
        (". ./lib.sh", "README.md", False),
        ("date >> deploy.log", "app/deploy.log", False),
    ],
)
def test_what_a_provisioners_script_loads_is_bound(tmp_path, script, path, bound):
    assert is_bound(tmp_path, script, path) is bound


@pytest.mark.parametrize(
    ("action", "more", "bound"),
    [
        (Action.UPDATE, "", False),
        (Action.DELETE, "", False),
        (Action.REPLACE, "", True),
        (Action.DELETE, "when = destroy", True),
        (Action.CREATE, "when = destroy", False),
    ],
)
def test_only_a_provisioner_that_the_plan_runs_counts(tmp_path, action, more, bound):
    assert is_bound(tmp_path, ". ./lib.sh", "app/lib.sh", action, more) is bound


@pytest.mark.parametrize(("path", "bound"), [("site/new.html", True), ("app/plan.txt", False)])
def test_a_commands_own_folder_is_its_working_dir(tmp_path, path, bound):
    main = provisioner('working_dir = "${path.module}/../site"').replace("sh deploy.sh", "zip -r /tmp/a.zip .")
    assert is_bound(tmp_path, "", path, main=main) is bound


def test_a_folder_above_the_module_is_taken_whole(tmp_path):
    main = provisioner().replace("sh deploy.sh", "docker build ${path.module}/..")
    assert is_bound(tmp_path, "", "site/new.html", main=main)


def refuses_each_edit_and_then_applies(root, folder, names):
    run = planned(folder)
    for name in names:
        file = root / name
        old = file.read_text() if file.exists() else None
        file.write_text("exit 1\n")
        assert f"Changed since: {name}." in apply(folder, run).stderr
        file.unlink() if old is None else file.write_text(old)
    assert status(folder, run) == "waiting"
    applied(folder, run)


def test_an_edited_helper_refuses_the_apply(tmp_path, terraform):
    commit(write(tmp_path, FILES | {"app/main.tf": provisioner(), "app/deploy.sh": ". ./lib.sh\n"}))
    refuses_each_edit_and_then_applies(tmp_path, tmp_path / "app", ["shared/deep.sh"])


@pytest.mark.parametrize(("on", "kind"), [("plan", "before_hook"), ("apply", "after_hook")])
def test_a_hooks_files_are_bound(tmp_path, terraform, on, kind):
    command = "cd ${get_repo_root()}/app && sh ${get_terragrunt_dir()}/ignored.sh"
    own = {
        "envs/first/terragrunt.hcl": unit(terraform=hook(command, on, kind)),
        "envs/first/ignored.sh": "ls ../site\n",
    }
    repository(tmp_path, FILES | own)
    names = ["envs/first/ignored.sh", "shared/deep.sh", "site/new.html"]
    refuses_each_edit_and_then_applies(tmp_path, tmp_path / "envs/first", names)


def test_a_units_provisioner_loads_from_the_units_folder(tmp_path, terraform):
    files = {"modules/word/run.tf": provisioner(), "modules/word/deploy.sh": ". ./own.sh\n", "envs/first/own.sh": ":\n"}
    refuses_each_edit_and_then_applies(repository(tmp_path, files), tmp_path / "envs/first", ["envs/first/own.sh"])
