"""Whatever the checks release of whatever blocks, that text is delivered, and nothing else."""

from hypothesis import given, settings
from hypothesis import strategies as st

from dlos.features.proxy.draft import Block, Draft, Kind
from dlos.features.proxy.release import Release

WORDS = st.text("ab ", max_size=4)
OTHERS = st.sampled_from([Kind.REASONING, Kind.CALL, Kind.HOSTED])


@settings(max_examples=500)
@given(st.lists(st.lists(WORDS, max_size=3) | OTHERS, max_size=5), st.integers(0, 30), WORDS, st.booleans(), st.data())
def test_the_released_text_is_delivered_in_whole_blocks(parts, kept, own, is_blocked, data):
    draft = Draft(starts_in_thinking=False)
    release = Release(draft, lambda block: None, reasoning_is_bound=False)
    steps, released = [], 0
    for part in parts:
        if isinstance(part, Kind):
            draft.close_text()
            draft.blocks.append(Block(part))
            continue
        draft.open_text(Block(Kind.TEXT))
        for piece in part:
            draft.write(piece)
            before, released = released, data.draw(st.integers(released, max(released, min(kept, len(draft.text)))))
            steps += release.pass_on(draft.text[before:released])
    draft.end("stop", is_whole=True)
    assert all(step.block.kind is not Kind.CALL for step in steps)
    final = draft.text[: released if is_blocked else kept] + own
    steps += release.block(final[released:]) if is_blocked else release.finish(final[released:], draft)

    assert "".join(step.text or "" for step in steps) == release.text == final
    assert [step.block for step in steps if step.text is None] == release.delivered
    assert release.changed == (is_blocked or final != draft.text)
    calls = [block for block in draft.blocks if block.kind is Kind.CALL and not is_blocked]
    assert release.of_kind(Kind.CALL) == calls
    if not release.changed:
        assert [(b.kind, b.text, b.intact) for b in release.delivered] == [(b.kind, b.text, True) for b in draft.blocks]
