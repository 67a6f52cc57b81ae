"""Helpers that drive plangate as a user does."""

import json
import subprocess
import sys

import boto3

COMMAND = [sys.executable, "-P", "-m", "plangate"]


def write(folder, files):
    for name, content in files.items():
        file = folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def snapshot(folder):
    """The user's files, without plangate's or git's own."""
    files = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    return {str(f): (folder / f).read_bytes() for f in files if not {".plangate", ".git"} & set(f.parts)}


def commit(folder, message="change"):
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.test"]
    for arguments in (["init", "-q", "-b", "main"], ["add", "-A"], ["commit", "-qm", message, "--allow-empty"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)


def plangate(*arguments, cwd=None, stdin=""):
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, input=stdin, capture_output=True, text=True, timeout=900)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def plangate_json(command, *arguments, cwd=None, code=None):
    done = plangate(command, "--format", "json", *arguments, cwd=cwd)
    assert code is None or done.returncode == code, done.stdout + done.stderr
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def client(service, emulator, region="us-east-1"):
    keys = {"aws_access_key_id": "sandbox", "aws_secret_access_key": "sandbox"}
    return boto3.client(service, endpoint_url=emulator.endpoint, region_name=region, **keys)
