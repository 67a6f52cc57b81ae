"""The arguments that may pass through to `plan`."""

from collections.abc import Sequence

from plangate.changes.errors import InputError

WITH_VALUE = ("var", "var-file", "target", "replace", "parallelism", "lock-timeout")
FLAGS = ("destroy", "refresh-only", "refresh=false")


def allowed(arguments: Sequence[str]) -> list[str]:
    """Each as one `-name=value` word. Anything that could redirect the plan or the state is refused."""
    words, result = iter(arguments), []
    for word in words:
        bare = word.removeprefix("-").removeprefix("-")
        name, equals, value = bare.partition("=")
        if word.startswith("-") and bare in FLAGS:
            result.append(f"-{bare}")
        elif word.startswith("-") and name in WITH_VALUE:
            value = value if equals else next(words, "")
            if not value:
                raise InputError("An argument has no value", f"-{name} needs one.", f"Write it as -{name}=VALUE.")
            result.append(f"-{name}={value}")
        else:
            known = ", ".join(f"-{each}" for each in (*WITH_VALUE, *FLAGS))
            shown = word.partition("=")[0]
            raise InputError("That argument is not passed on", f"{shown} is not allowed after `--`.", f"Use: {known}.")
    return result


def values(arguments: Sequence[str], name: str) -> list[str]:
    return [word.partition("=")[2] for word in arguments if word.startswith(f"-{name}=")]
