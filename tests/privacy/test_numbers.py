import pytest
from hypothesis import given
from hypothesis import strategies as st
from stdnum import iban, luhn


def with_checksum(digits):
    return digits + luhn.calc_check_digit(digits)


@pytest.mark.parametrize(
    "marked",
    [
        "The card on file is ⟦4111 1111 1111 1111⟧.",
        "⟦4111111111111111⟧",
        "Use ⟦5555-5555-5555-4444⟧, ⟦2223 0031 2200 3222⟧ or ⟦6011.1111.1111.1117⟧.",
        "⟦3782 822463 10005⟧, ⟦3782 8224 6310 005⟧, ⟦30569309025904⟧ and ⟦3530111333300000⟧",
        "⟦4111 1111 1111 1111⟧ 12/27 123",
        "⟦4111 1111 1111 1111⟧ 1227",
        "⟦4111 1111 1111 1111⟧ 123",
        "⟦4111111111111111⟧ 5566",
        "12/2027 ⟦4111 1111 1111 1111⟧",
        "1. ⟦4111 1111 1111 1111⟧\n2. ⟦5555 5555 5555 4444⟧",
        "pin 7391\n⟦4111 1111 1111 1111⟧",
        "Card 7391 ⟦4111 1111 1111 1111⟧ 8842",
        "⟦4111 1111 1111 1111⟧ ⟦5555 5555 5555 4444⟧ ⟦4111 1111 1111 1111⟧",
        "⟦4111 1111\n1111 1111⟧",
        "ann,17,⟦4111111111111111⟧,12,27",
        '{"number": ⟦4111111111111111⟧.0}',
        "card_⟦4111111111111111⟧",
        "Card no.⟦4111111111111111⟧",
        "The card is ⟦4 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1⟧.",
        "The Visa is ⟦4222222222222⟧.",
        f"请转到⟦{with_checksum('622202123456789012')}⟧，谢谢",
        "卡号是⟦４１１１　１１１１　１１１１　１１１１⟧。",
        "…ﬁne: ⟦41\u200b11 1111\u00a01111\u20111111⟧\u200b.",
        "Each parcel has a tracking number, such as 4111 1111 1111 1112.",
        "The event was logged at 1718204455121.",
        f"IMEI {with_checksum('35209900176148')}, ISBN {with_checksum('978030640615')}",
        f"Barcode {with_checksum('400638133393')}, post {with_checksum('412345678901234567')}",
        f"Order {with_checksum('112233445566778')}",
        "Tracking: 9400 4111 1111 1111 1111 22",
        "4111 1111 1111 1111 7734 9921",
        "4111\n1111\n1111\n1111",
        "Order number: 4111111111111111，订单号4111111111111111",
        "Card for the order: ⟦4111111111111111⟧. Ref: ⟦4111 1111 1111 1111⟧",
        "p = 0.4111111111111111 and 4111111111111111.25 and 41111111.11111111",
        "ab4111111111111111cd 94111111111111111 ORD-4111111111111111",
        "41111111-4111-1111-1111-111111111111",
        "**** **** **** 1111 or 4111 11XX XXXX 1111",
    ],
)
def test_cards(expect, marked):
    expect(marked, "card-number")


@given(
    st.sampled_from(["4", "51", "2221", "6011", "3528", "62"]),
    st.text("0123456789", min_size=15, max_size=15),
    st.sampled_from(["", " ", "-", "\u00a0"]),
    st.sampled_from(["{}", "Pay with {}.", "用{}付款", "({}, exp 01/29)"]),
)
def test_a_card_is_found_only_with_its_checksum(expect, prefix, digits, gap, sentence):
    number = with_checksum((prefix + digits)[:15])
    printed = gap.join(number[at : at + 4] for at in range(0, 16, 4))
    expect(sentence.format(f"⟦{printed}⟧"))
    expect(sentence.format(printed[:-1] + str((int(number[-1]) + 1) % 10)))


@pytest.mark.parametrize(
    "marked",
    [
        "Pay to ⟦DE89 3704 0044 0532 0130 00⟧ by Friday.",
        "⟦gb82 west 1234 5698 7654 32⟧ is mine",
        "⟦BE68 5390 0754 7034⟧ then ⟦NL91ABNA0417164300⟧ ⟦FR14-2004-1010-0505-0001-3M02-606⟧",
        "账号⟦DE89370400440532013000⟧收款",
        "IBAN⟦DE89370400440532013000⟧",
        "⟦DE 89 370 400 440 532 013 000⟧",
        "DE88 3704 0044 0532 0130 00",
        "DE89 3704 0044 0532 0130",
        "DE89 **** **** **** **30 00",
        "00DE89370400440532013000ff",
    ],
)
def test_ibans(expect, marked):
    expect(marked, "iban")


def test_digits_inside_an_iban_are_no_card(expect):
    account = "4111111111111111"
    number = iban.format(f"AT{iban.calc_check_digits('AT00' + account)}{account}")
    expect(f"⟦{number}⟧", "iban")
    expect(f"Refunds from your card go to {number}.", allow=[number])


@pytest.mark.parametrize(
    "marked",
    [
        "It is ⟦536-90-4399⟧.",
        "The SSN is ⟦536 90 4399⟧.",
        "It is ⟦078-05-1120⟧.",
        "SSN: ⟦536904399⟧",
        "SSN⟦536904399⟧",
        "Her Social Security No. is ⟦536.90.4399⟧",
        "⟦536904399⟧ is my SSN",
        '{"customerSsn": ⟦536904399⟧}',
        "ITIN ⟦912-70-1234⟧",
        "社安号是⟦536904399⟧。",
        "The population is 536904399.",
        "Your SSN is on file. The total is 536904399.",
        "000-12-3456, 666-12-3456, 536-00-4399, 536-90-0000",
        "Part number 536-90-4399, or A-536-90-4399-2",
        "The scores were 536 90 4399.",
        "SSN ***-**-4399",
    ],
)
def test_us_ids(expect, marked):
    expect(marked, "us-ssn")


@pytest.mark.parametrize(
    "marked",
    [
        "身份证号⟦11010519491231002X⟧已登记",
        "⟦11010519491231002x⟧",
        "⟦110105 19491231 002X⟧",
        "号码：⟦１１０１０５１９４９１２３１００２Ｘ⟧。",
        "旧身份证⟦110105491231002⟧",
        "订单110105491231002",
        "110105194912310021",
        "99010519491231002X",
        "110105********002X",
    ],
)
def test_chinese_ids(expect, marked):
    expect(marked, "cn-resident-id")
