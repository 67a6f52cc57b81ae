"""An evaluation as a table, with a column for each trial, and then the requests that were missed."""

from plangate.changes.evaluation import Evaluation, Trial
from plangate.views import escape
from plangate.views.review import as_json

TITLES = {True: "With schema feedback", False: "Without schema feedback", None: "Result"}
MARKS = {
    "valid": "Valid",
    "planned": "Planned",
    "passes_review": "Passes review",
    "has_types": "Expected types",
    "has_values": "Expected values",
    "refused": "Rightly refused",
    "right": "Right in all",
}
ONCE = "The embedded model writes no source and gets no schema feedback, so it ran once."


def render(evaluation: Evaluation, form: str) -> str:
    if form == "json":
        return as_json(evaluation)
    quote = escape.markdown if form == "markdown" else escape.plain
    columns = [_cells(trial) for trial in evaluation.trials]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    lines = [f"Model: {quote(evaluation.model)}", "", *(_piped(rows) if form == "markdown" else _aligned(rows))]
    for trial in evaluation.trials:
        if trial.schema_feedback is None:
            lines += ["", ONCE]
        if missed := [each for each in trial.scores if not each.right]:
            title = "" if trial.schema_feedback is None else f" {TITLES[trial.schema_feedback].lower()}"
            lines += ["", f"Missed{title}:", *(f"- {quote(each.id)}: {quote(each.reason)}" for each in missed)]
    return "\n".join([*lines, ""])


def _cells(trial: Trial) -> dict[str, str]:
    shares = {MARKS[name]: f"{share.count} of {share.of}" for name, share in trial.marks.items() if share.of}
    return {
        "": TITLES[trial.schema_feedback],
        **shares,
        "Turns": f"{trial.turns:,}",
        "Tokens in": f"{trial.input_tokens:,}",
        "Tokens out": f"{trial.output_tokens:,}",
        "Cost": "unknown" if trial.cost is None else f"${trial.cost:,.4f}",
        "Time": f"{trial.seconds:,.0f} s",
    }


def _piped(rows: list[list[str]]) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:])]


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
