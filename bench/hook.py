"""The guard's answer as a whole process, against Python's own start. Run it with `python -m bench.hook`."""

import argparse
import compileall
import json
import sys
import tempfile
from pathlib import Path

import plangate
from bench.timing import measure

PLANGATE = Path(sys.executable).with_name("plangate")
NESTED = "cd infra && sudo -u ci env A=1 timeout 60 bash -c 'ls | xargs -I{} terraform -chdir={} destroy'"
CALLS = {
    "An ordinary command": (0, "Bash", {"command": 'grep "terraform apply" README.md | head -5'}),
    "A read-only command": (0, "Bash", {"command": "kubectl -n web get pods -o yaml"}),
    "A denial, five wrappers deep": (2, "Bash", {"command": NESTED}),
    "A here-document of 1,000 lines": (0, "Bash", {"command": "cat > f <<EOF\n" + "a line in $PWD\n" * 1000 + "EOF"}),
    "A file read": (0, "Read", {"file_path": "main.tf"}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=15)
    runs = parser.parse_args().runs
    compileall.compile_dir(Path(plangate.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        event = Path(folder, "event.json")
        fed = ["sh", "-c", 'exec "$@" < "$0"', event]
        event.touch()
        floor = measure([*fed, sys.executable, "-c", "pass"], runs=runs)
        print("| Whole process | Wall | CPU | Against Python's start |\n| --- | --- | --- | --- |")
        print(f"| `python -c pass` | {floor.seconds:.3f} s | {floor.cpu_seconds:.3f} s | |")
        for name, (code, tool, arguments) in CALLS.items():
            event.write_text(json.dumps({"cwd": folder, "tool_name": tool, "tool_input": arguments}))
            took = measure([*fed, PLANGATE, "hook"], runs=runs, codes=(code,))
            print(f"| {name} | {took.seconds:.3f} s | {took.cpu_seconds:.3f} s | {took.seconds / floor.seconds:.1f}x |")


if __name__ == "__main__":
    main()
