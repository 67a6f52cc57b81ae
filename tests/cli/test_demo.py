import os
import subprocess
import sys
from pathlib import Path

import pytest

from plangate.toolchain import sandbox

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.slow
@pytest.mark.xdist_group("model")
def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path, tofu, monkeypatch):
    uv, site, empty = Path(sys.executable).with_name("uv"), tmp_path / "site", tmp_path / "empty"
    subprocess.run([uv, "build", "-q", "--wheel", "--out-dir", tmp_path, CHECKOUT], check=True)
    install = [uv, "pip", "install", "-q", "--python", sys.executable, "--no-deps", "--target", site]
    subprocess.run([*install, *tmp_path.glob("*.whl")], check=True)
    empty.mkdir()
    monkeypatch.setenv("PLANGATE_SANDBOX", str(tmp_path / "sandbox"))
    installed = {"cwd": empty, "env": os.environ | {"PYTHONPATH": str(site)}, "text": True}
    where = subprocess.check_output([sys.executable, "-c", "import plangate; print(plangate.__file__)"], **installed)
    assert where.startswith(str(site))

    done = subprocess.run([site / "bin" / "plangate", "demo"], input="", capture_output=True, **installed)
    assert done.returncode == 0, done.stdout + done.stderr
    story = (
        "Waiting for approval",
        "approves its own sandbox plan",
        "Applied.",
        "own list of buckets",
        "CHANGE_BLOCKED",
    )
    assert sorted(story, key=done.stdout.index) == list(story)
    assert f"logs-{sandbox.ACCOUNT}" in done.stdout.partition("own list of buckets")[2]
    assert (list(empty.iterdir()), sandbox.running()) == ([], None)
