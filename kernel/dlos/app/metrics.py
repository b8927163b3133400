"""The kernel's metrics and its workers', as one page for Prometheus."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass

from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, Metric, generate_latest
from starlette.responses import Response

from dlos.api.gate import Gate


@dataclass(frozen=True)
class _Merged:
    families: Iterable[Metric]

    def collect(self) -> Iterable[Metric]:
        """A page may name a family only once."""
        merged: dict[str, Metric] = {}
        for family in self.families:
            if family.name in merged:
                merged[family.name].samples = [*merged[family.name].samples, *family.samples]
            else:
                merged[family.name] = copy.copy(family)
        return merged.values()


async def metrics_page(gate: Gate, _: object) -> Response:
    families = [*REGISTRY.collect(), *(await gate.workers.metrics() if gate.workers else ())]
    return Response(generate_latest(_Merged(families)), media_type=CONTENT_TYPE_LATEST)
