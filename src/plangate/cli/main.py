"""Parses the command line, runs one command, and turns its errors into messages and exit codes."""

import argparse
import gc
import os
import signal
import sys
from importlib import import_module
from typing import NoReturn

from plangate.core.errors import PlangateError
from plangate.toolchain import actions_runner

COMMANDS = {
    "ask": "ask for a change, or about what exists, in plain language",
    "plan": "plan and review a stack, and save the plan for approval",
    "apply": "approve a saved plan and apply exactly it",
    "show": "print a run's whole plan, masked, laid out as Terraform does",
    "review": "say what a plan or a folder's change does, and whether it is safe",
    "check": "run the linters and scanners that fit what changed, read-only",
    "fix": "offer narrow edits for a run's findings, and review again once approved",
    "verify": "reach a run's verdict again from its artifacts alone",
    "import": "bring an existing object under Terraform, if that changes nothing",
    "drift": "say what was changed outside, what it implies, and the ways out",
    "explain": "say where an address is defined, where its values come from, and what depends on it",
    "stacks": "list the repository's stacks, and the order to apply them in",
    "runs": "list runs, those that need you first; show one; or delete old ones",
    "ui": "open the Control Room: follow runs live, and decide in the browser",
    "audit": "show or verify the audit log",
    "prices": "fetch current prices from AWS's and Azure's public lists",
    "sandbox": "see or stop the local AWS emulator",
    "init": "set up Claude Code, Copilot, Cursor or Kiro to work through plangate",
    "hook": "guard a coding agent's commands: allow what only reads, deny what changes infrastructure",
    "mcp": "serve the tools to a coding agent over MCP, with no way to approve",
    "serve": "run the service that takes requests from chat to a merged pull request",
    "onboard": "check that a repository is fit for the service, and with your approval set it up",
    "metrics": "measure the service from its pull requests, beside earlier hand-written ones",
    "eval": "score your model on a file of requests, in a throwaway sandbox",
    "completion": "print the script that completes commands, options and runs in your shell",
    "doctor": "say what was found on this machine, and what to do about the rest",
    "demo": "run the main job in a throwaway sandbox",
}
APPLYING = ("apply", "ask", "import")
EXIT_CODES = "exit codes: 0 done or safe; 1 blocked, refused or failed; 2 unusable input; 3 waiting for a person"


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> NoReturn:
        from importlib.metadata import version

        print(f"plangate {version('plangate')}")
        parser.exit()


def parser_for(wanted: str) -> argparse.ArgumentParser:
    """The argument parser. Only the wanted command's module is imported."""
    description = "The safe and fast way to let an AI change infrastructure."
    parser = argparse.ArgumentParser(prog="plangate", description=description, epilog=EXIT_CODES, allow_abbrev=False)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name in [wanted] if wanted in COMMANDS else COMMANDS:
        summary = COMMANDS[name]
        command = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False
        )
        if name == wanted:
            module = import_module(f"plangate.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(command=module.run)
    return parser


def _meant(words: list[str]) -> str:
    """Advice for a command line that is a habit from Terraform, or a slip."""
    command, names = "".join(words[:1]), {word.partition("=")[0].lstrip("-") for word in words if word.startswith("-")}
    if command == "destroy":
        return "a teardown is a plan like any other:\nplangate plan --destroy"
    if command and command not in COMMANDS and not command.startswith("-"):
        from difflib import get_close_matches

        near = "".join(f" Did you mean {match}?" for match in get_close_matches(command, COMMANDS, 1))
        return f"there is no command {command!r}.{near} `plangate --help` lists them."
    if words == ["apply"] or (names & {"auto-approve", "yes"} and command in ("apply", "ask", "fix", "import")):
        return "an approval names one exact plan. `plangate runs` gives the command for each that waits."
    if "backend-config" in names:
        return "give the stack `backend_config` in plangate.toml, or run `terraform init` with it first."
    if names & {"var", "var-file", "target", "replace", "refresh-only", "lock-timeout", "parallelism"}:
        if command in ("plan", "review"):
            return f"Terraform's arguments go after `--`:\nplangate {command} . -- -var-file=dev.tfvars"
        return "only plan and review take Terraform's arguments. Set TF_VAR_NAME, or `var_files` in plangate.toml."
    return ""


def _import_msgspec_alone() -> None:
    """Import msgspec without typing_extensions, which would take a tenth of a small plan's review."""
    if "typing_extensions" not in sys.modules:
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]  # Python's mark for a missing module
        try:
            import_module("msgspec")
        finally:
            del sys.modules["typing_extensions"]


def dispatch(words: list[str]) -> int:
    if words[:1] == ["review"]:
        _import_msgspec_alone()
    parser = parser_for(words[0] if words else "")
    # Only commands that run an engine pass on what follows `--`.
    split = words.index("--") if "--" in words and words[0] in ("plan", "review") else len(words)
    if hint := _meant(words[:split]):
        parser.error(hint)
    options = parser.parse_args(words[:split], argparse.Namespace(passed=words[split + 1 :]))
    if "command" not in options:
        parser.print_help()
        return 2
    if words[0] in APPLYING and os.environ.get("GITHUB_ACTIONS") != "true":  # where the output is a shared log
        from plangate.toolchain import notices

        notices.listener.show_secret = notices.to_standard_error
    try:
        return int(options.command(options))
    except PlangateError as error:
        from plangate.views import escape

        print(f"plangate: {escape.lines(str(error))}", file=sys.stderr)
        return error.exit_code


def main() -> NoReturn:
    gc.set_threshold(50_000)  # imports make many objects and no garbage
    actions_runner.withhold_files()
    if "_ARGCOMPLETE" in os.environ:
        import_module("plangate.cli.completion").answer(parser_for)
    for name in (signal.SIGINT, signal.SIGTERM):
        signal.signal(name, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        code = dispatch(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("\nplangate: Interrupted. `plangate runs` shows where things stand.", file=sys.stderr)
        code = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 1
    except OSError as error:
        misplaced = isinstance(error, IsADirectoryError | NotADirectoryError | FileExistsError)
        remedy = "Move aside what is in its place." if misplaced else "Check its permissions and the free space."
        print(f"plangate: A file could not be used\n{error}\n{remedy}", file=sys.stderr)
        code = 1
    except MemoryError:
        print("plangate: There is not enough memory\nRaise this process's limit, or free some.", file=sys.stderr)
        code = 1
    gc.freeze()  # or Python would walk them all once more on its way out
    sys.exit(code)
