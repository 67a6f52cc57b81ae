"""Sizes and lengths of time, as people write them."""

import re

DAY = 24 * 60 * 60
# For each unit: what it measures, and its size in megabytes or seconds.
_UNITS = {
    "mb|mib|megs?|megabytes?": ("size", 1),
    "g|gb|gbs|gib|gigs?|gigabytes?": ("size", 1024),
    "tb|tib|terabytes?": ("size", 1024 * 1024),
    "s|secs?|seconds?": ("time", 1),
    "mins?|minutes?": ("time", 60),
    "h|hrs?|hours?": ("time", 60 * 60),
    "d|days?": ("time", DAY),
    "weeks?": ("time", 7 * DAY),
    "fortnights?": ("time", 14 * DAY),
    "months?": ("time", 30 * DAY),
    "yrs?|years?": ("time", 365 * DAY),
}
AMOUNT = rf"(\d+(?:,\d{{3}})*(?:\.\d+)?[ -]?|(?:half an?|an?|one)[ -](?!second))({'|'.join(_UNITS)})"


def unit_of(variable: str) -> tuple[str, int] | None:
    """The unit that a variable's name, or a word, ends with."""
    last = variable.lower().rpartition("_")[2]
    return next((unit for spellings, unit in _UNITS.items() if re.fullmatch(spellings, last)), None)


def convert(amount: re.Match[str], variable: str) -> float | None:
    """The amount in the variable's unit; None if they measure different things."""
    given, wanted = unit_of(amount[2]), unit_of(variable)
    if not given or not wanted or given[0] != wanted[0]:
        return None
    digits = re.sub(r"[^\d.]", "", amount[1])
    count = float(digits) if digits else 0.5 if amount[1].lower().startswith("half") else 1
    total = count / 12 * 365 * DAY if given[1] == 30 * DAY and count % 12 == 0 else count * given[1]
    return whole(total / wanted[1])


def whole(number: float) -> float:
    return int(number) if number.is_integer() else number
