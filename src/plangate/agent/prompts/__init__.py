"""What the model is told. The words are in the files beside this one."""

from importlib.resources import files


def prompt(name: str) -> str:
    return (files(__package__) / f"{name}.md").read_text(encoding="utf-8")
