"""Runs the benchmarks, each in a process of its own: `make bench`, or `make bench ONLY="loop review"`."""

import subprocess
import sys

ALL = ("loop", "review", "monorepo", "check", "explain", "hook", "mcp", "ui", "service", "commands")


def main() -> None:
    for name in sys.argv[1:] or ALL:
        print(f"\n## {name}\n", flush=True)
        subprocess.run([sys.executable, "-m", f"bench.{name}"], check=True)


if __name__ == "__main__":
    main()
