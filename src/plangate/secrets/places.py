"""Which values are kept out of view because of where they stand, although nothing marks them."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from plangate.patterns import deferred
from plangate.secrets.harmless import is_generated, is_harmless, is_identifier
from plangate.secrets.names import (
    hints_at_secret,
    holds_secret,
    is_detail,
    is_reference,
    is_setting,
    looks_secret,
    names_secrets,
    refers_to_secret,
    words_of,
)

# Maps, and lists of `name` and `value` pairs, that fill a process's environment or a chart's values.
_ENVIRONMENT = deferred(r"(^|_)(envs?|environment|variables?|(env|config)_vars?|app_settings)$|^set(_list|_string)?$")
# Attributes whose text mixes secrets with ordinary settings.
DOCUMENTS = {
    "helm_release": ("values",),
    "kubectl_manifest": ("yaml_body", "yaml_body_parsed"),
    "cloudinit_config": ("part", "rendered"),
    "template_cloudinit_config": ("part", "rendered"),
    "template_file": ("rendered",),
}
_SECRET_DATA = ("data", "stringData", "binaryData")
# Keys whose meaning depends on what stands beside them.
AMBIGUOUS_KEYS = frozenset({"value", "Value", *_SECRET_DATA})
_NAME_OF_A_SECRET = deferred(r"/?[a-z]+([-_/][a-z]+)+")


@lru_cache(maxsize=4096)
def is_environment(name: str) -> bool:
    return _ENVIRONMENT.search(words_of(name)) is not None


def pair_keys(item: Any) -> tuple[str, str] | None:
    """The keys of the name and of the value, in an object such as `{name = "PORT", value = "80"}`."""
    if isinstance(item, dict):
        for label, value in (
            ("name", "value"),
            ("Name", "Value"),
            ("key", "value"),
            ("Key", "Value"),
            ("OptionName", "Value"),
        ):
            if value in item and isinstance(item.get(label), str):
                return label, value
    return None


class ValuePlace(NamedTuple):
    """Where a value stands, as far as that tells whether it is a secret."""

    name: str = ""  # the nearest key, or the name that stands beside a `value`
    indexed: bool = False  # it is an item of the list that has that name
    mixed: bool = False  # among environment variables or a document's settings, any of which may be a secret
    in_document: bool = False  # everything below is mixed too
    among_secrets: bool = False  # in a map or a list such as `passwords`
    secret: bool = False  # in the data of a Kubernetes Secret

    @staticmethod
    @lru_cache(maxsize=4096)
    def of(path: tuple[str | int, ...]) -> "ValuePlace":
        """The place at the end of a path, where what stands beside each step is not at hand."""
        place = ValuePlace()
        for step in path:
            place = place.enter(None, step)
        return place

    def enter(self, container: Any, key: str | int) -> "ValuePlace":
        """The place of one part of the value that stands here. `container` is that value, if it is at hand."""
        if isinstance(key, int):
            mixed = self.mixed or is_environment(self.name)
            return ValuePlace(self.name, True, mixed, self.in_document, self._collects_secrets(), self.secret)
        if key in ("secret", "key") and refers_to_secret(self.name):
            return ValuePlace("secret_name", mixed=self.in_document, in_document=self.in_document, secret=self.secret)
        pair = pair_keys(container)
        is_value = key in ("value", "Value")
        if is_value and not pair and self.mixed and not self.indexed:  # as in `DB_HOST = { value = "db" }`
            return self._replace(among_secrets=self._collects_secrets())
        # A provider's block is a list of objects, whose fields have names of their own.
        is_field = self.indexed and not is_value
        return ValuePlace(
            name=container[pair[0]] if pair and key == pair[1] else key,
            mixed=(self.in_document and not (pair and key == pair[0])) or (is_environment(self.name) and not is_field),
            in_document=self.in_document,
            among_secrets=self._collects_secrets() and not is_field and not (pair and key == pair[0]),
            secret=self.secret or (key in _SECRET_DATA and bool(container) and container.get("kind") == "Secret"),
        )

    def _collects_secrets(self) -> bool:
        return self.among_secrets or names_secrets(self.name)

    def says_secret(self, value: Any) -> bool:
        """Whether this single value is a secret, whatever it looks like."""
        if self.secret or holds_secret(self.name, value):
            return True
        if not self.among_secrets or not isinstance(value, str) or is_reference(value):
            return False
        if self.indexed and words_of(self.name).endswith("secrets") and _NAME_OF_A_SECRET.fullmatch(value):
            return False  # such a list more often names secrets than holds them
        if self.indexed and re.fullmatch(r"[A-Z]+(?:_[A-Z]+){2,}", value) and looks_secret(value):
            return False  # the name of an environment variable, such as CLOUDFLARE_API_TOKEN
        return not (is_detail(self.name) and self.may_show(value))

    def may_show(self, text: str) -> bool:
        """Whether a value among mixed ones is plainly harmless. A `value` whose name is not at hand never is."""
        if hints_at_secret(self.name) or self.name.lower() == "value":
            return is_reference(text) or (text.lower() in ("true", "false") and not looks_secret(self.name))
        return is_harmless(text) or is_reference(text) or (is_setting(self.name) and is_identifier(text))

    def hides_generated(self, text: str) -> bool:
        """Whether the text is one generated word, and its name does not say that it identifies something."""
        return is_generated(text, 12) and text.split() == [text] and not (is_setting(self.name) or self.may_show(text))

    def may_show_number(self, number: float) -> bool:
        if self.among_secrets and not is_detail(self.name):
            return False
        return self.may_show(str(number))


def is_private(path: tuple[str | int, ...], value: str) -> bool:
    """Whether the text at this path may be a secret: it has a secret's name, or is an environment variable."""
    place = ValuePlace.of(path)
    return place.mixed or place.says_secret(value)
