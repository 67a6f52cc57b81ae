"""Which files describe a container image."""

import re


def is_dockerfile(path: str) -> bool:
    name = path.rpartition("/")[2]
    if re.search(r"\.(dockerignore|md|txt|py|go|js|ts|rs|json|ya?ml|j2|tpl|tf|tofu|hcl|sh)$", name):
        return False
    return re.fullmatch(r"(?i)(.+\.)?(docker|container)file([._-].+)?", name) is not None
