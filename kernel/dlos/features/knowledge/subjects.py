"""What a claim is about, and which sentences are about a similar but different thing."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from dlos.features.knowledge.chunk import Chunk
from dlos.features.knowledge.names import GENERAL, Kinship, Name, kinship, names_in, topic_of
from dlos_sdk.v1.analysis_pb2 import FIELD_KIND_PROSE, Passage

_REFERS = re.compile(r"\W*(?:(?:it|its|they|their|this|these)\b|它|其|该|这[款个台])", re.IGNORECASE)
_IT = re.compile(r"\W*(?:its?\b|它|其|该|这[款个台])", re.IGNORECASE)
_ASKS = re.compile(r"[?？]|^(?:please )?(?:tell|describe|explain|show)\b", re.IGNORECASE)
_DEPENDS = re.compile(r"\W*(?:[Tt]he [a-z]|[^:：]{1,30}[:：])")
_ROW = re.compile(r"[^:]{1,200}: [^:]{1,200}, [^:]{1,120}: ")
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
        # "The battery lasts…" is about the last product or subject, or else about the last name that was asked about.
        topics = [(topic, text) for text in before if (topic := topic_of(text))]
        leading = [(topic, text) for topic, text in topics if topic.is_product or topic.opens or _ASKS.search(text)]
        for topic, text in leading or (topics if refers else ()):
            return cls(topic, names + names_in(text), borrowed=True, is_subject=bool(leading and _IT.match(claim)))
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
        is_named = any(map(self._names, chunk.headings))
        under_another = not (present or is_named) and self.is_subject and any(map(_is_a_name, chunk.headings))
        lead = f"The {chunk.lead}"
        # What the text is about by now, and whether "it" would mean some unrelated thing.
        last, strange = self._kin(lead), not present and self._kin(lead, stranger=True) is Kinship.SIBLING
        other_rows = self._other_rows(sentences)
        for position, sentence in enumerate(sentences):
            if position in other_rows:
                continue
            is_field = sentence.HasField("field") and sentence.field.kind != FIELD_KIND_PROSE
            refers, opens = bool(_IT.match(sentence.text)), any(n.opens and n.sure for n in names_in(sentence.text))
            kin = self._kin(sentence.text)
            if opens:
                last, kin = kin, self._kin(sentence.text, stranger=not present and not is_field, parallel=True)
                strange = kin is Kinship.SIBLING
            elif refers and (strange or last is not Kinship.NONE):
                kin = Kinship.SIBLING if strange else last
            elif kin is not Kinship.NONE and not (refers and above is not Kinship.NONE):
                # A sibling that is only mentioned takes over the text only where no heading says what that is about.
                last, strange = kin if above is Kinship.NONE else last, False
            elif last is not Kinship.NONE and GENERAL.isdisjoint(_words(sentence.text)):
                kin = last
            elif under_another and (refers or is_field or (titled and _DEPENDS.match(sentence.text))):
                kin = Kinship.SIBLING
            else:
                kin, strange = above, False
            if kin is Kinship.NONE:
                kin = above
            if kin is not Kinship.SIBLING:
                yield position

    def _names(self, text: str) -> bool:
        """Whether the claim names a thing that the text does."""
        return any(kinship(own, name) is Kinship.SAME for own in self.named for name in names_in(text))

    def _other_rows(self, sentences: Sequence[Passage]) -> set[int]:
        """Where a table has a row for the topic, its other rows are about other things."""
        rows = {n: sentence.text for n, sentence in enumerate(sentences) if _ROW.match(sentence.text)}
        if (self.borrowed and not self.is_subject) or all(self._kin(row) is not Kinship.SAME for row in rows.values()):
            return set()
        return {n for n, row in rows.items() if not self._names(row) and GENERAL.isdisjoint(_words(row))}

    def _kin(self, text: str, *, stranger: bool = False, parallel: bool = False) -> Kinship:
        """Another name that is the text's subject is a sibling too: any `stranger`, or one of whom the same is said."""
        assert self.topic
        found = Kinship.NONE
        for name in names_in(text):
            kin = kinship(self.topic, name)
            if kin is Kinship.SAME:
                return kin
            if kin is Kinship.NONE and name.sure and name.opens and self.is_subject:
                alike = parallel and bool(name.follower) and name.follower == self.topic.follower
                if (stranger or alike) and name.words.isdisjoint(self.topic.words):
                    kin = Kinship.SIBLING
            if kin is Kinship.SIBLING:
                if any(kinship(other, name) is Kinship.SAME for other in self.named):
                    return Kinship.SAME
                # "All Nimbus speakers" takes in the Nimbus Pro.
                if name.marks or GENERAL.isdisjoint(_words(text)):
                    found = kin
        return found


def _words(text: str) -> set[str]:
    return {
        *(w for word in _WORDS.findall(text.lower()) for w in (word, word.removesuffix("s"))),
        *(word for name in names_in(text) for word in name.words),
    }


def _is_a_name(heading: str) -> bool:
    return len(heading.split()) <= _HEADING_WORDS and bool(names_in(heading))
