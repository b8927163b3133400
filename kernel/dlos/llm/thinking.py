"""Tells a reasoning model's `<think>` block from its answer. Only one that opens the text is thinking."""

_OPEN, _CLOSE = "<think>", "</think>"


def split_thinking(text: str, *, opened: bool = False) -> tuple[str, str]:
    """The block with its tags, and the answer. Some chat templates put the opening tag into the prompt."""
    thinking, closed, answer = text.partition(_CLOSE)
    if opened or text.lstrip().startswith(_OPEN) or (closed and _OPEN not in thinking and answer.startswith("\n")):
        return text[: len(text) - len(answer.lstrip())], answer.lstrip()
    return "", text


class ThinkingSplitter:
    """The same for a text that comes in chunks, where the opening tag must be there, or known to be `opened`."""

    def __init__(self, *, opened: bool = False) -> None:
        self._held = ""
        self._phase = "thinking" if opened else "start"

    def feed(self, chunk: str, *, complete: bool = False) -> tuple[str, str]:
        text, self._held, thinking = self._held + chunk, "", ""
        if self._phase == "start":
            if not complete and _OPEN.startswith(text.lstrip()):
                self._held = text
                return "", ""
            self._phase = "thinking" if text.lstrip().startswith(_OPEN) else "answer"
        if self._phase == "thinking":
            thinking, closed, text = text.partition(_CLOSE)
            if not closed and not complete:
                thinking, self._held = thinking[: -len(_CLOSE)], thinking[-len(_CLOSE) :]
            thinking, self._phase = thinking + closed, "gap" if closed else "thinking"
        if self._phase == "gap":
            thinking, text = thinking + text[: len(text) - len(text.lstrip())], text.lstrip()
            self._phase = "answer" if text else "gap"
        return thinking, text
