"""The arguments of `dlos plugin`."""

from dlos.cli.argument_types import Commands
from dlos.cli.options import setup_options


def add_commands(commands: Commands) -> None:
    setup = setup_options()
    plugin = commands.add_parser("plugin", help="write, test and manage checkers")
    actions = plugin.add_subparsers(required=True, metavar="ACTION", dest="action")

    new = actions.add_parser("new", help="write a package with a working checker into ./NAME")
    new.add_argument("name", metavar="NAME")
    new.set_defaults(module=f"{__package__}.commands.new", config=None)

    statuses = "Exit status: 0 if it conforms, 1 if it does not, 2 for an error."
    test = actions.add_parser("test", parents=[setup], help="run the conformance kit", epilog=statuses)
    test.add_argument("name", metavar="NAME")
    test.add_argument("--cases", action="append", default=[], metavar="FILE", help="more requests; may be repeated")
    test.add_argument(
        "--rule-set", default="", metavar="NAME", help="whose settings to use; by default, one that names it"
    )
    test.set_defaults(module=f"{__package__}.commands.test")

    listing = actions.add_parser("list", parents=[setup], help="show versions, sources, health, and why one failed")
    listing.add_argument("--server", metavar="HOST:PORT", help="ask a running server; without it, each is started here")
    reload = actions.add_parser("reload", help="make a running server take up a plugin's new version")
    reload.add_argument("name", metavar="NAME")
    reload.add_argument("--server", default="127.0.0.1:50051", metavar="HOST:PORT", help="default: %(default)s")
    for command in (listing, reload):
        command.add_argument("--json", action="store_true", help="write one JSON object a line, for programs")
        command.set_defaults(module=f"{__package__}.commands.listing", config=None, rules=None, data=None)
