"""A value as it stands in a text, with what ties it to the figure that is being worked out."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from dlos_sdk.v1 import analysis_pb2 as pb

AMOUNTS = (pb.VALUE_KIND_NUMBER, pb.VALUE_KIND_MONEY, pb.VALUE_KIND_PERCENT, pb.VALUE_KIND_QUANTITY)
DAY = 86_400


class Figure(NamedTuple):
    value: pb.Value
    text: str
    cost: float
    """In bits: how unlikely it is to go into the figure at hand."""
    passage: pb.Passage | None = None
    group: object = None
    """Figures of one group and unit, such as a row or a list, may be added up."""
    traits: Mapping[str, float] = MappingProxyType({})
    """Where it stands and how it bears on the figure at hand. Each name has a fitted weight."""
    context: str = ""
    """The text that it stands in."""

    @property
    def passages(self) -> tuple[pb.Passage, ...]:
        return (self.passage,) if self.passage else ()
