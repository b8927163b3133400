"""The arguments of `dlos eval`."""

from dlos.cli.argument_types import Commands, positive
from dlos.cli.options import judging_options


def add_commands(commands: Commands) -> None:
    text = "measure accuracy and latency on labelled cases"
    evaluate = commands.add_parser("eval", parents=[judging_options()], help=text)
    evaluate.add_argument("--limit", type=positive, metavar="N", help="only the first N cases of each file")
    evaluate.add_argument("--run", action="store_true", help="enforce each case, and measure what reaches the user")
    evaluate.set_defaults(module=f"{__package__}.command")
