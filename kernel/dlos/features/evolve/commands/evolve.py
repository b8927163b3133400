"""`dlos evolve`: one run, and its proposals."""

import sys
from argparse import Namespace
from dataclasses import replace

from dlos.calls.json_codec import to_json
from dlos.cli.connection import connect_to_log, local, operator, own_app, require_log, signature
from dlos.cli.terminal import printable
from dlos.config import Config
from dlos.core.errors import ConflictError, DlosError, SetupError
from dlos.features.evolve.commands.proposals import print_proposal
from dlos.features.evolve.queries.runs import with_new_labels
from dlos.features.evolve.triggers import may_apply
from dlos_sdk.v1.evolve_pb2 import EvolveRequest

_FLIPS_SHOWN = 5


async def run(options: Namespace, config: Config) -> int:
    order = EvolveRequest(rule_set=options.rule_set, apply=options.apply, author=signature(options.author))
    if options.all:
        return await _evolve_all(options, config, order)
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


async def _evolve_all(options: Namespace, config: Config, order: EvolveRequest) -> int:
    """For a timer. One rule set's failure holds up no other."""
    if options.server or options.tenant or options.rule_set:
        raise SetupError("--all works on the database, so it takes no --server, --tenant or --rule-set")
    require_log(config)
    failed, runs = False, 0
    async with own_app(options, config.model_copy(update={"llm": None}), config.data) as app:
        kernel = app.kernel
        caller = await operator(options, kernel.database)
        for shelf in await kernel.database.read(with_new_labels):
            runs += 1
            try:
                await kernel.book.enter(shelf.tenant)
                order.rule_set, order.apply = shelf.name, options.apply and await may_apply(kernel.database, shelf)
                outcome = await local(options, app.owners, replace(caller, tenant=shelf.tenant)).call(order)
            except DlosError as error:
                failed |= not isinstance(error, ConflictError)
                print(printable(f"dlos: {shelf.tenant}, {shelf.name}: {error}"), file=sys.stderr)
            else:
                print(
                    to_json(outcome) if options.json else printable(f"{shelf.tenant}, {shelf.name}: {outcome.reason}")
                )
    if not runs and not options.json:
        print("No rule set has new labels.")
    return 2 * failed
