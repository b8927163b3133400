"""An exchange that judges as a real one does, but logs and remembers nothing."""

from collections.abc import Sequence

from dlos.checking.checkers import Setting
from dlos.exchange.exchange import Exchange, Exchanges
from dlos.exchange.judgement import Judgement
from dlos_sdk.v1.decision_pb2 import Delivery
from dlos_sdk.v1.validate_pb2 import ValidateRequest


class Rehearsal(Exchange):
    def __init__(self, exchanges: Exchanges, request: ValidateRequest, setting: Setting) -> None:
        super().__init__(exchanges, setting.caller, request, setting.active, None, repeatable=True)
        self.setting = setting
        self.committed: Sequence[Judgement] = ()

    async def commit(
        self, judged: Sequence[Judgement], delivered: Judgement | str | None, deliveries: Sequence[Delivery] = ()
    ) -> None:
        self.committed = judged
