"""One file for each rule. They are listed here in the order of the reference page."""

from plangate.review.rules import (
    deletion_protection_removed,
    incomplete_plan,
    not_checked,
    open_port,
    redundancy_cut,
)

RULES = (
    deletion_protection_removed.deletion_protection_removed,
    open_port.open_port,
    redundancy_cut.redundancy_cut,
    incomplete_plan.incomplete_plan,
    not_checked.not_checked,
)
