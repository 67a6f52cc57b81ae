import os
import sys
from pathlib import Path

import pexpect

from plangate.runs.store import Run
from tests.support import data, write


def test_bash_completes_commands_options_runs_stacks_and_folders(tmp_path):
    write(
        tmp_path, {"plangate.toml": '[[stacks]]\npath = "envs/one"\nname = "staging"\n', "envs/one/main.tf": data("a")}
    )
    run = Run.create(tmp_path, "plan")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "PS1": "> ", "TERM": "dumb"}
    shell = pexpect.spawn("bash", ["--norc"], cwd=tmp_path, env=env, encoding="utf-8", timeout=60, dimensions=(50, 200))
    shell.sendline('eval "$(plangate completion bash)"')
    for typed, completed in {
        "plangate revi": "review ",
        "plangate review --offl": "--offline ",
        "plangate runs --format js": "json ",
        "plangate apply ": run.id,
        "plangate plan --stack st": "staging ",
        "plangate plan en": "envs/",
    }.items():
        shell.send(f"{typed}\t")
        shell.expect_exact(completed)
        shell.send("\x15")
    shell.close(force=True)
