import pytest

from dlos.features.knowledge.excerpts import Excerpt, choose, sentences_of
from dlos.features.knowledge.reading.prose import Cutter
from dlos.features.knowledge.search import Hit
from dlos.features.knowledge.subjects import Subject


def kept(claim, text, name="notes.md", before=()):
    excerpts = {n: Excerpt("docs", name, n, chunk) for n, chunk in enumerate(Cutter().markdown(text))}
    chosen = choose(Subject.of(claim, before), [Hit(n, 0, 1, 1, {}) for n in excerpts], excerpts.get)
    return " ".join(sentences_of(excerpt)[n].text for excerpt, positions in chosen.items() for n in positions)


@pytest.mark.parametrize(
    ("claim", "text"),
    [
        ("The Aero X200 costs $30.", "The Aero X300 costs $30."),
        ("The X200 costs $30.", "The X-300 is new. It costs $30."),
        ("You can buy the X200 for $30.", "# Aero X300 User Manual\n## Buying\nThe price is $30."),
        ("The iPhone 15 costs $30.", "The iPhone 15 Pro costs $30."),
        ("The iPhone 15 Pro costs $30.", "The iPhone 15 costs $30."),
        ("The iPhone 15 costs $30.", "The iPhone 14 costs $30."),
        ("The Basic plan costs $30.", "The Premium plan costs $30."),
        ("The Basic plan costs $30.", "The premium plan costs $30."),
        ("The basic plan costs $30.", "The Premium plan costs $30."),
        ("The Nimbus Pro costs $30.", "The Cirrus Pro costs $30."),
        ("The Nimbus Breeze costs $30.", "The Nimbus Storm costs $30."),
        ("The Falcon kettle costs $30.", "The Heron kettle costs $30."),
        ("The Falcon costs $30.", "The Heron is priced at $30."),
        ("The Falcon costs $30.", "# Heron\nIt costs $30."),
        ("The Falcon costs $30.", "# Falcon\nIt is red.\n# Heron\nThe price is $30."),
        ("The X200 costs $30.", "The X300 is new. " + "It is good and it is quiet too. " * 14 + "It costs $30."),
        ("The fee for the Ivero Fan is $30.", "| Item | Fee |\n|-|-|\n| Halden Lamp | $30 |\n| Ivero Fan | $9 |"),
        ("云雀标准版售价30元。", "云雀专业版售价30元。"),
        ("星云X200售价30元。", "星云X300很轻。它售价30元。"),
    ],
)
def test_what_is_said_of_a_similar_thing_is_left_out(claim, text):
    assert "30" not in kept(claim, text).replace("300", "")


@pytest.mark.parametrize(
    ("claim", "text"),
    [
        ("The Aero X200 costs $30.", "The X-200 costs $30."),
        ("The X200 costs $30.", "# Aero X200 User Manual\n## Buying\nThe price is $30."),
        ("The X200 costs $30.", "# X200\nIt is lighter than the X300. It costs $30."),
        ("The X200 costs $30.", "The X300 is new. The X200 is old. It costs $30."),
        ("The X200 is cheaper than the X300.", "The X300 costs $30."),
        ("The X200 has USB3.", "# X200\nIt has USB2 for $30."),
        ("The Nimbus Pro ships for $30.", "All Nimbus speakers ship for $30."),
        ("The Falcon ships for $30.", "# Falcon\nIt is red.\n# Shipping\nWe ship every order for $30."),
        ("Acme charges $30.", "# Acme X200\nWe charge $30."),
        ("The European Union charges $30.", "The EU charges $30."),
        ("President Obama paid $30.", "Barack Obama paid $30."),
        ("The Ivero Fan costs less than the Halden Lamp.", "|Item|Fee|\n|-|-|\n|Halden Lamp|$30|\n|Ivero Fan|$9|"),
        ("The Gold plan costs $30.", "|Term|Gold|Silver|\n|-|-|-|\n|Calls|5|3|\n|Price|$30|$9|"),
        ("Two B7s cost $60.", "The B7 costs $30."),
        ("The Falcon is red, like the Blue Heron.", "# Blue Heron\nIt costs $30."),
        ("Shipping costs $30.", "Delivery costs $30."),
        ("退货运费30元。", "申请退款时，运费为30元。"),
    ],
)
def test_what_may_be_about_the_same_thing_is_kept(claim, text):
    assert "30" in kept(claim, text).replace("300", "")


def test_the_file_name_says_what_a_document_is_about():
    assert kept("The X200 costs $30.", "The price is $30.", "manuals/aero-x200.md")
    assert not kept("The X200 costs $30.", "The price is $30.", "manuals/aero-x300.md")


def test_the_nearest_subject_is_borrowed():
    before = ["Thank you.", "The Aero X300 is new.", "Is the X200 good?"]
    assert Subject.of("It costs $30.", before).addition == "Aero X300"
    assert Subject.of("The Nimbus costs $30.", before).addition == ""
