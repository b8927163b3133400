"""Runs the detectors that the settings ask for over one text, in time linear in its length."""

import re
from collections.abc import Iterator

import re2

from dlos_privacy import cards, credentials, emails, ibans, keys, national_ids, pins
from dlos_privacy.detector import Detector, Match
from dlos_privacy.reading import in_original, plain_text
from dlos_privacy.settings import Settings

_SHORTEST_VALUE = 6


class Scanner:
    def __init__(self, settings: Settings, *, for_log: bool = False) -> None:
        """`for_log` finds only what may be said. A wrong match then changes no answer, so it asks for less proof."""
        settings = settings.for_log() if for_log else settings
        # Of two matches with the same span, the earlier detector's names the value.
        groups = (
            (settings.secrets, keys.DETECTORS + credentials.DETECTORS),
            (settings.ibans, ibans.DETECTORS),
            (settings.national_ids, national_ids.DETECTORS),
            (settings.cards, cards.DETECTORS),
            (settings.emails, emails.DETECTORS),
            (settings.pins, pins.PIN_DETECTORS + pins.CODE_DETECTORS),
        )
        self._detectors: list[Detector] = [detector for wanted, group in groups if wanted for detector in group]
        allowed = [plain_text(value) for value in settings.allow]
        self._allowed = set(map(_comparable, allowed))
        if settings.phones:
            from dlos_privacy import phones

            self._detectors.append(phones.detector(settings.phone_regions, lenient=for_log))
            self._allowed.update(*(phones.spellings(value, settings.phone_regions) for value in allowed))
        self._patterns = [re2.compile(detector.pattern) for detector in self._detectors]
        # One pass says which detectors have a candidate. In most fields none has.
        self._gate = re2.Set.SearchSet()
        for detector in self._detectors:
            self._gate.Add(detector.pattern)
        self._gate.Compile()

    def scan(self, original: str, lead: str = "") -> list[Match]:
        """The matches, in order and apart. `lead` is read before the text, for its cues alone."""
        if len(lead) + len(original) < _SHORTEST_VALUE:
            return []
        lead = plain_text(lead)
        text = lead + plain_text(original)
        found = [match for index in sorted(self._gate.Match(text) or ()) for match in self._detect(index, text)]
        if not found:
            return []
        skip = len(lead)
        matches = [
            Match(max(0, start - skip), end - skip, kind) for start, end, kind in self._apart(found, text) if end > skip
        ]
        return list(in_original(original, matches))

    def _detect(self, index: int, text: str) -> Iterator[Match]:
        confirm = self._detectors[index].confirm
        done = 0
        # RE2 is much faster on bytes, whose offsets are the text's if it is ASCII.
        for candidate in self._patterns[index].finditer(text.encode() if text.isascii() else text):
            start, end = candidate.span()
            if end > done:
                for match in confirm(text, start, end):
                    done = match.end
                    yield match

    def _apart(self, found: list[Match], text: str) -> list[Match]:
        """Joins matches that overlap, and drops the allowed ones with all that lies inside them."""
        matches: list[Match] = []
        done = 0
        for match in sorted(found, key=lambda match: (match.start, -match.end)):
            if match.end <= done:
                continue
            done = match.end
            if self._allowed and _comparable(text[match.start : match.end]) in self._allowed:
                continue
            if matches and match.start < matches[-1].end:
                matches[-1] = matches[-1]._replace(end=match.end)
            else:
                matches.append(match)
        return matches


def _comparable(value: str) -> str:
    """Without case and spacing. Outside an address, what groups digits is spacing too."""
    return re.sub(r"\s" if "@" in value else r"[\s()+.-]", "", value).casefold()
