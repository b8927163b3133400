"""An exchange that judges as a real one does, but logs and remembers nothing."""

from collections.abc import Sequence

from dlos.calls.caller import Caller
from dlos.checking.checkers import Setting
from dlos.exchange.exchange import Exchange, Exchanges
from dlos.exchange.judgement import Judgement
from dlos.rules.book import ActiveRuleSet
from dlos_sdk.v1.checker_pb2 import Conversation
from dlos_sdk.v1.decision_pb2 import Delivery, GetDecisionResponse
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


def setting_of(record: GetDecisionResponse, version: ActiveRuleSet, caller: Caller) -> Setting:
    conversation, flow = Conversation(), version.rule_set.flow
    conversation.CopyFrom(record.conversation)
    if flow and conversation.state not in flow.states:
        conversation.state = ""
    opinions = {opinion.key: opinion for opinion in record.opinions}
    return Setting(caller, version, conversation, record.feedback_revision, opinions=opinions, is_replay=True)
