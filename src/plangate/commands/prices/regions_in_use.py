"""Finds the AWS and Azure regions that a repository's source uses, without running it."""

import os
from collections.abc import Iterator
from pathlib import Path

from plangate.hcl.index import Index
from plangate.hcl.values.located import evaluate
from plangate.repo.tree import Folder
from plangate.review.cost.regions import region_in
from plangate.stacks.discovery import all_stacks

ARGUMENTS = {"aws": "region", "azurerm": "location"}


def regions_in_use(folder: Path) -> set[str]:
    indexes = (Index(Folder(stack.root), stack.path, var_files=stack.var_files) for stack in all_stacks(folder))
    return {region for index in indexes for region in _regions(index) if region}


def _regions(index: Index) -> Iterator[str]:
    for address, module in index.modules.items():
        for block in (*module.of("provider"), *module.of("resource")):
            cloud = "".join(block.labels[:1]).partition("_")[0]
            if argument := block.attributes.get(ARGUMENTS.get(cloud, "")):
                yield region_in(cloud, evaluate(index, address, argument))
    providers = [block for block in index.root.of("provider") if block.labels[:1] == ("aws",)]
    if any(kind.startswith("aws_") for kind in index.types()) and not any("region" in p.attributes for p in providers):
        yield region_in("aws", os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION"))
