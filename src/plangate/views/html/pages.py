"""Fills templates. Whatever one prints passes through `_shown` and is then escaped, so none can forget to.

A value that a form must send back exactly, such as a digest, is escaped in the template with `|e`, and is left alone.
"""

import base64
import hashlib
import json
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from plangate.review.values import dotted
from plangate.views import escape, phrases, run_phrases, whole_plan
from plangate.views.answers import answers
from plangate.views.difference import sides, statement_lines
from plangate.views.effects import effects
from plangate.views.html import radius, rows
from plangate.views.html.local_paths import LocalPaths

TEMPLATES = Path(__file__).with_name("templates")


class Pages:
    def __init__(self, repositories: Iterable[Path], *more_templates: Path) -> None:
        self.local_paths = LocalPaths(repositories)
        self._text = lru_cache(4096)(lambda text: escape.lines(self.local_paths.text(text)))
        self.environment = Environment(
            loader=FileSystemLoader([*more_templates, TEMPLATES]),
            autoescape=True,
            finalize=self._shown,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
        )
        style = (TEMPLATES / "style.css").read_text("utf-8")
        self.style_source = f"'sha256-{base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()}'"
        self.environment.filters |= {
            "local": self.local_paths.local,
            "count": _count,
            "tail": self._tail,
            "written": self._written,
        }
        self.environment.globals |= {
            "style": Markup(style),
            "style_source": Markup(self.style_source),
            "wording": phrases,
            "run_phrases": run_phrases,
            "rows": rows,
            "effects_of": effects,
            "whole_plan": whole_plan.text,
            "statement_lines": statement_lines,
            "answers_of": answers,
            "picture": radius.picture,
            "dotted": lambda path: dotted(tuple(path)),
            "sides": lambda *both: sides(*map(self.local_paths.value, both)),
        }

    def render(self, template: str, **values: Any) -> str:
        return self.environment.get_template(template).render(values)

    def _shown(self, value: object) -> object:
        return value if isinstance(value, Markup | int) else self._text(str(value))

    def _written(self, value: Any) -> str:
        value = self.local_paths.value(value, local=True)
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    def _tail(self, text: str, width: int) -> str:
        """The end of an address, which is what tells it from its neighbours."""
        text = self.local_paths.text(text)
        return text if len(text) <= width else f"…{text[1 - width :]}"


def _count(number: int, noun: str = "") -> str:
    return f"{number:,} {noun}{'s' if number != 1 else ''}" if noun else f"{number:,}"
