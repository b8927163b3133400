"""`dlos evolve`: one run, and its proposals."""

from argparse import Namespace

from dlos.cli.connection import connect_to_log, signature
from dlos.cli.proposals import print_proposal
from dlos.cli.terminal import printable
from dlos.config import Config
from dlos.pipeline.json_codec import to_json
from dlos_sdk.v1.evolve_pb2 import EvolveRequest

_FLIPS_SHOWN = 5


async def run(options: Namespace, config: Config) -> int:
    order = EvolveRequest(rule_set=options.rule_set, apply=options.apply, author=signature(options.author))
    async with connect_to_log(options, config) as connection:
        outcome = await connection.call(order)
    if options.json:
        print(to_json(outcome))
        return 0
    if not outcome.labels_needed:
        for proposal in outcome.proposals:
            print_proposal(proposal, _FLIPS_SHOWN)
            print()
        print(f"{outcome.held_out_labels} of {outcome.labels} labels were held out, {outcome.split}.")
    print(printable(outcome.reason))
    return 0
