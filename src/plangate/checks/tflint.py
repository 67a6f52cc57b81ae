"""TFLint's bundled rules. Its plugins are programs, so a repository's `.tflint.hcl` is never read."""

from collections.abc import Collection

from plangate.checks.copies import Files, copied, uncopied
from plangate.checks.found import Found, Weight, unchecked
from plangate.checks.roots import for_scanners, scanned_name
from plangate.checks.scanners import Scanners, answer, remembered, run
from plangate.source.index import Index
from plangate.source.tree import join

OPTIONS = ("--format=json", "--force", "--call-module-type=none", "--no-parallel-runners")


def scan(scanners: Scanners, index: Index, changed: Collection[str]) -> list[Found]:
    """It judges one folder at a time: the root, and each module in which a file changed."""
    program = scanners.find("tflint")
    folders = {join(path, "..") for path in changed} | {index.folder}
    modules = [each for each in index.distinct() if each.folder in folders and each.files]
    inputs = [{file.name: for_scanners(file.content) for file in module.files} for module in modules]

    def lint(files: Files) -> list[Found]:
        paths = {scanned_name(path): path for path in files}
        with copied({name: files[path] for name, path in paths.items()}) as top:
            report = answer("TFLint", run([program, "--chdir=copy", *OPTIONS], top), (0, 1))
        found = [unchecked(uncopied(each.get("summary") or each["message"], top)) for each in report["errors"]]
        for each in report["issues"]:
            path = paths.get(each["range"]["filename"].removeprefix("copy/"), next(iter(files)))
            weight = Weight.FAILS if each["rule"]["severity"] in ("error", "warning") else Weight.ADVISES
            found.append(
                Found(each["rule"]["name"], each["message"], path, each["range"]["start"]["line"], weight=weight)
            )
        return found

    results = remembered(program, inputs, lambda numbers: [lint(inputs[number]) for number in numbers])
    return [each for found in results for each in found]
