import pytest


def test_contacts_are_off_by_default(expect):
    expect("Write to ann@example.com or call +1 415 555 2671.")


@pytest.mark.parametrize(
    "marked",
    [
        "Write to ⟦ann.o'neil+shop@mail.example.co.uk⟧.",
        "'⟦ann@example.com⟧', <⟦josé@example.org⟧>",
        "邮箱是⟦li_wei＠example.cn⟧谢谢",
        "a***n@example.com, logo@2x.png, git@example.com:a/b.git, react@18.2.0, @ann",
    ],
)
def test_emails(expect, marked):
    expect(marked, "email-address", emails=True)


@pytest.mark.parametrize(
    "marked",
    [
        "It is ⟦(415) 555-2671⟧ or ⟦415.555.2671⟧.",
        "Try ⟦+44 20 7946 0958⟧ (⟦+14155552671⟧).",
        "Call ⟦4155552671⟧.",
        "我的是⟦13812345678⟧，座机⟦010-65529988⟧。",
        "⟦138 1234 5678⟧",
        "It sold 4155552671 copies. Order 415-555-2671.",
        "2024-05-15 10:30, 1718204455, 3.4155552671, 192.168.10.254, 1990-2020",
        "0161 496 0958",
        "Ask USPS (⟦1-800-275-8777⟧) about it.",
    ],
)
def test_phones(expect, marked):
    expect(marked, "phone-number", phones=True)


def test_phone_regions(expect):
    expect("⟦0161 496 0958⟧, not (415) 555-2671", phones=True, phone_regions=["GB"])
    expect("⟦+1 415 555 2671⟧, not (415) 555-2671", phones=True, phone_regions=[])


def test_allowed_values(expect):
    expect(
        "de89370400440532013000, Help@Example.com, (415) 555-2671, not ⟦he.lp@example.com⟧ or ⟦(415) 555-2672⟧",
        emails=True,
        phones=True,
        allow=["DE89 3704 0044 0532 0130 00", "help@example.com", "+1 415 555 2671"],
    )
