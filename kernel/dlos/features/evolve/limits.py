"""How large feedback and signatures may be."""

from dlos.calls.limits import at_most
from dlos.core.errors import BadRequestError
from dlos_sdk.v1.evolve_pb2 import FeedbackRequest
from dlos_sdk.v1.validate_pb2 import Axis

_FEEDBACK_CHARACTERS = {"request_id": 64, "comment": 10_000, "source": 256, "group": 256}


def check_feedback(feedback: FeedbackRequest) -> None:
    if not feedback.request_id:
        raise BadRequestError("request_id", "is required")
    if not feedback.HasField("accepted"):
        raise BadRequestError("accepted", "is required: true if the output was acceptable, false if not")
    if feedback.axis not in Axis.values():
        raise BadRequestError("axis", f"must be one of {', '.join(Axis.keys())}")
    for name, limit in _FEEDBACK_CHARACTERS.items():
        at_most(name, len(getattr(feedback, name)), limit, "characters")


def check_signature(author: str, reason: str = "") -> None:
    at_most("author", len(author), 256, "characters")
    at_most("reason", len(reason), 2000, "characters")
