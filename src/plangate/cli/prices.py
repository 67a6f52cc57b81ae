"""`plangate prices update`."""

from argparse import ArgumentParser, Namespace

from plangate.cli.many import scope_of
from plangate.cli.options import add_format, emit
from plangate.views.review import as_json


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=("update",), help="fetch the prices into plangate's cache")
    about = "an AWS or Azure region, and may be repeated (default: those in this repository's source)"
    parser.add_argument("--region", action="append", metavar="NAME", help=about)
    parser.add_argument("--mirror", default="", metavar="URL", help="a server that has the makers' paths")
    add_format(parser, ("text", "json"))


def run(options: Namespace) -> int:
    from plangate.commands.prices.regions_in_use import regions_in_use
    from plangate.commands.prices.update import update

    counts = update(options.region or regions_in_use(scope_of(None)), options.mirror)
    said = "".join(f"{region}: {count:,} prices are up to date.\n" for region, count in counts.items())
    emit(as_json({"prices": counts}) if options.format == "json" else said)
    return 0
