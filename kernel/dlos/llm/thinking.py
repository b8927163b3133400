"""Tells a reasoning model's `<think>` or `<thought>` blocks from its answer. Only those that open the text count."""

_TAGS = {"<think>": "</think>", "<thought>": "</thought>"}
# Some chat templates put this one into the prompt.
_IN_PROMPT = "<think>"


def split_thinking(text: str, *, opened: bool = False) -> tuple[str, str]:
    """The blocks with their tags, and the answer."""
    thinking, closed, answer = text.partition(_TAGS[_IN_PROMPT])
    opened = opened or (bool(closed) and _IN_PROMPT not in thinking and answer.startswith("\n"))
    return ThinkingSplitter(opened=opened).feed(text, complete=True)


class ThinkingSplitter:
    """The same for a text that comes in chunks, where the opening tag must be there, or known to be `opened`."""

    def __init__(self, *, opened: bool = False) -> None:
        self._held = ""
        self._closer = _TAGS[_IN_PROMPT] if opened else ""
        self._has_thought = opened
        self._answers = False

    def feed(self, chunk: str, *, complete: bool = False) -> tuple[str, str]:
        text, self._held = self._held + chunk, ""
        done = 0
        while not self._answers:
            if self._closer:
                if (end := text.find(self._closer, done)) < 0:
                    cut = len(text) if complete else max(done, len(text) - len(self._closer))
                    self._held = text[cut:]
                    return text[:cut], ""
                done, self._closer = end + len(self._closer), ""
            start = next((n for n in range(done, len(text)) if not text[n].isspace()), len(text))
            done = start if self._has_thought else done
            if opener := next((tag for tag in _TAGS if text.startswith(tag, start)), None):
                self._closer, self._has_thought = _TAGS[opener], True
            elif not complete and any(tag.startswith(text[start : start + len(tag)]) for tag in _TAGS):
                self._held = text[done:]
                return text[:done], ""
            else:
                self._answers = True
        return text[:done], text[done:]
