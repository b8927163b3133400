"""What the engine asks of a protocol. An adapter is made for one request."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, ClassVar

from dlos.calls.json_codec import expect
from dlos.calls.limits import MAX_ITEMS, at_most
from dlos.core.rule_set import RuleSet
from dlos.features.proxy.draft import Block, Draft
from dlos.features.proxy.memory import Memory
from dlos.features.proxy.release import Release, Step
from dlos.text.transcript import Json, Transcript

MAX_CHOICES = 128
HOSTED = "The provider does not show what this tool found."


class Protocol(ABC):
    method: ClassVar[str]
    """Its name in metrics and in the rights of keys."""
    answer_name: ClassVar[str]
    turns_key: ClassVar[str] = "messages"
    reasoning_is_bound: ClassVar[bool] = False
    """Whether the upstream takes reasoning back only after exactly the text that it followed."""

    def __init__(self, document: Json, memory: Memory, rule_set: RuleSet) -> None:
        self.document = document
        """The request. An adapter that edits it sets `edited`."""
        self.edited = False
        self.streams = bool(document.get("stream"))
        self.choices = 1
        self.json_only = False
        self.has_hosted_tools = False
        """Then evidence may come with the answer, so none of that can be judged before its end."""
        self.tools: list[tuple[str, Json]] = []
        """Each with its place in the request."""
        self._memory = memory
        self._rule_set = rule_set

    def new_draft(self) -> Draft:
        return Draft(starts_in_thinking=self._rule_set.proxy.starts_in_thinking)

    @abstractmethod
    async def restore(self) -> None:
        """Puts back what DLOS kept from the client and the upstream needs. It takes a request of any shape."""

    @abstractmethod
    def read_request(self) -> Transcript:
        """Also sets the fields above."""

    @abstractmethod
    def read_answer(self, answer: Json) -> list[Draft]: ...

    def read_hosted(self, draft: Draft) -> Transcript:
        """What the provider's own tools found while it answered."""
        return Transcript()

    @abstractmethod
    def write_answer(self, answer: Json, releases: Sequence[Release]) -> Json: ...

    @abstractmethod
    def turns_after(self, draft: Draft, result: str) -> list[Json]:
        """A withheld draft, and `result` as the result of each of its calls."""

    def conceal(self, reasoning: Block) -> Block | None:
        """What the client gets in its place."""
        return None

    async def remember(self, release: Release) -> None:
        """Before the client has the end of the answer."""
        return

    @abstractmethod
    def open_stream(self) -> "StreamCodec": ...

    @staticmethod
    def error(status: int, error: Json) -> Json:
        """The body for an error of DLOS's, given with OpenAI's keys."""
        return {"error": error}


class StreamCodec(ABC):
    """Reads the upstream's events into drafts, and writes the client's from what is released."""

    names_events: ClassVar[bool] = True

    def __init__(self, drafts: Sequence[Draft]) -> None:
        self.drafts = drafts
        self.is_over = False
        """Whether the upstream's last event has come."""

    @abstractmethod
    def read(self, event: Json) -> Iterable[Json]:
        """Returns events that hold nothing of the answer, to be sent at once."""

    def read_done(self) -> None:
        """The upstream sent [DONE]."""
        return

    def break_off(self, index: int) -> None:
        self.drafts[index].end(None, is_whole=False)

    @abstractmethod
    def write(self, index: int, step: Step) -> Iterable[Json]: ...

    @abstractmethod
    def write_verdict(self, index: int, release: Release) -> Iterable[Json]:
        """Ends one choice."""

    @abstractmethod
    def write_end(self, error: Json | None) -> Iterable[Json | str]:
        """`error` is the object that says why the stream failed."""

    def watch_verdict(self, index: int, verdict: Json, event: Json | None) -> Iterable[Json]:
        """Shadow mode: puts it on the upstream's event that ended the choice, if there was one."""
        if event is not None:
            event["dlos"] = verdict
        return ()

    def watch_end(self, error: Json | None) -> Iterable[Json | str]:
        return self.write_end(error) if error else ()


def objects_in(key: str, items: Any) -> Iterator[tuple[str, Json]]:
    """Those of a request's list, each with its place."""
    expect(items, list, key)
    at_most(key, len(items), MAX_ITEMS, "items")
    for number, item in enumerate(items):
        expect(item, dict, f"{key}[{number}]")
        yield f"{key}[{number}]", item


def unknown_in(fields: Json, known: Collection[str]) -> list[str]:
    """The fields that could hold text. A number or a switch cannot."""
    return [key for key, value in fields.items() if value and key not in known and not isinstance(value, int | float)]


def without(fields: Json, keys: Collection[str]) -> Json:
    return {key: value for key, value in fields.items() if key not in keys}
