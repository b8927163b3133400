"""Has a serving kernel check in further processes."""

from functools import partial

from dlos.api.registry import App, Registry
from dlos.calls.caller import DEFAULT_TENANT
from dlos.features.workers.pool import Workers, worker_count


def register(registry: Registry) -> None:
    registry.further_processes = worker_count
    registry.on_start.append(partial(_start, registry))


async def _start(registry: Registry, app: App) -> None:
    if (kernel := app.kernel).serving:
        default = kernel.book.get(DEFAULT_TENANT, "").rule_set
        workers = Workers(kernel.config, kernel.checkers.supervisor, default, registry.open_retriever)
        kernel.stack.push_async_callback(workers.close)
        await workers.start()
        kernel.checkers.elsewhere = workers
