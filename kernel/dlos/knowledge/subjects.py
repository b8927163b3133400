"""What a claim is about, and which sentences are about a similar but different thing."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from dlos.knowledge.chunk import Chunk
from dlos.knowledge.names import GENERAL, Kinship, Name, kinship, names_in, topic_of
from dlos_sdk.v1.analysis_pb2 import FIELD_KIND_PROSE, Passage

_REFERS = re.compile(r"\W*(?:(?:it|its|they|their|this|these)\b|它|其|该|这[款个台])", re.IGNORECASE)
_DEPENDS = re.compile(r"\W*(?:[Tt]he [a-z]|[^:：]{1,30}[:：])")
_WORDS = re.compile(r"[^\W_]+")
_WORD_JOINTS = re.compile(r"[_.]+|-(?!\d)")
_HEADING_WORDS = 4


@dataclass(frozen=True)
class Subject:
    topic: Name | None
    named: tuple[Name, ...]
    """All that the claim may be comparing."""
    borrowed: bool
    is_subject: bool
    """Whether the claim says something of the topic itself, and does not merely mention it."""

    @classmethod
    def of(cls, claim: str, before: Iterable[str]) -> Self:
        own, names, refers = topic_of(claim), names_in(claim), bool(_REFERS.match(claim))
        if own and not refers and (own.opens or own.marks):
            return cls(own, names, borrowed=False, is_subject=own.opens)
        # "The battery lasts…" is about the product before it. Only a pronoun stands for any other name.
        for text in before:
            if (topic := topic_of(text)) and (topic.marks or topic.opens or refers or text.endswith(("?", "？"))):
                return cls(topic, names + names_in(text), borrowed=True, is_subject=refers)
        return cls(own, names, borrowed=False, is_subject=False)

    @property
    def addition(self) -> str:
        """What the claim is searched with."""
        return self.topic.text if self.topic and self.borrowed else ""

    def titles(self, chunk: Chunk) -> bool:
        return any(self._kin(heading) is Kinship.SAME for heading in chunk.headings)

    def admitted(self, chunk: Chunk, document: str, sentences: Sequence[Passage], *, titled: bool) -> Iterator[int]:
        """The positions of the sentences that may speak of the topic. `titled`: some heading elsewhere names it."""
        if not self.topic:
            yield from range(len(sentences))
            return
        scopes = [*reversed(chunk.headings), _WORD_JOINTS.sub(" ", document.rpartition("/")[2].rpartition(".")[0])]
        present = not self.topic.words.isdisjoint(_words(" ".join((chunk.text, chunk.lead, *scopes))))
        above = next((kin for scope in scopes if (kin := self._kin(scope)) is not Kinship.NONE), Kinship.NONE)
        under_another = not present and self.is_subject and any(map(_is_a_name, chunk.headings))
        last = self._kin(f"The {chunk.lead}", stranger=not present) if chunk.lead else Kinship.NONE
        for position, sentence in enumerate(sentences):
            is_field = sentence.HasField("field") and sentence.field.kind != FIELD_KIND_PROSE
            kin = self._kin(sentence.text, stranger=not present and not is_field)
            refers = bool(_REFERS.match(sentence.text))
            if kin is not Kinship.NONE:
                # A sibling that is only mentioned does not take over the text.
                if any(name.opens and name.sure for name in names_in(sentence.text)) or above is Kinship.NONE:
                    last = kin
                elif above is Kinship.SAME and refers:
                    kin = Kinship.SAME
                elif above is Kinship.SIBLING and refers:
                    kin = Kinship.SIBLING
            elif last is not Kinship.NONE and (refers or GENERAL.isdisjoint(_words(sentence.text))):
                kin = last
            elif under_another and (refers or is_field or (titled and _DEPENDS.match(sentence.text))):
                kin = Kinship.SIBLING
            else:
                kin = above
            if kin is not Kinship.SIBLING:
                yield position

    def _kin(self, text: str, *, stranger: bool = False) -> Kinship:
        """With `stranger`, any other name that is the text's subject counts as a sibling."""
        assert self.topic
        found = Kinship.NONE
        for name in names_in(text):
            kin = kinship(self.topic, name)
            if kin is Kinship.SAME:
                return kin
            if kin is Kinship.NONE and name.sure and name.opens and self.is_subject:
                parallel = bool(name.follower) and name.follower == self.topic.follower
                if (stranger or parallel) and name.words.isdisjoint(self.topic.words):
                    kin = Kinship.SIBLING
            if kin is Kinship.SIBLING:
                if any(kinship(other, name) is Kinship.SAME for other in self.named):
                    return Kinship.SAME
                # "All Nimbus speakers" takes in the Nimbus Pro.
                if name.marks or GENERAL.isdisjoint(_words(text)):
                    found = kin
        return found


def _words(text: str) -> set[str]:
    return {*_WORDS.findall(text.lower()), *(word for name in names_in(text) for word in name.words)}


def _is_a_name(heading: str) -> bool:
    return len(heading.split()) <= _HEADING_WORDS and bool(names_in(heading))
