import io
import re

import pytest
from fpdf import FPDF
from matplotlib import get_data_path
from PIL import Image

from dlos.features.knowledge.reading.errors import UnreadableError
from dlos.features.knowledge.reading.formats import read_file

FEES = [[f"Model M{n}", f"${n + 10}" * bool(n % 7), f"${n + 200}"] for n in range(60)]
SENTENCES = [
    f"Parcels of class {n} are delivered within {n + 2} days of the order, unless it snows." for n in range(90)
]


class Handbook(FPDF):
    def __init__(self, **settings):
        super().__init__(**settings)
        self.add_page()
        self.set_font("helvetica", size=11)

    def header(self):
        self.set_font("helvetica", size=11)
        self.cell(90, text="Acme handbook 2025")
        self.cell(0, text=f"Sheet {self.page_no() + 40}", align="R", new_x="LMARGIN")
        self.ln(14)

    def footer(self):
        self.set_y(-15)
        self.cell(0, text=str(self.page_no()), align="C")


def pages_and_lines(document):
    read = read_file("a.pdf", bytes(document.output()))
    return [(chunk.page, line) for chunk in read.chunks for line in chunk.text.splitlines()]


def text_of(document):
    return " ".join(line for _, line in pages_and_lines(document))


@pytest.mark.parametrize("borders", ["ALL", "NONE", "HORIZONTAL_LINES", "MINIMAL", "INTERNAL", "NO_HORIZONTAL_LINES"])
@pytest.mark.parametrize("repeats", [0, 1])
def test_a_table_goes_on_over_a_page(borders, repeats):
    document = Handbook()
    rows = [["Product", "Delivery", "Repair"], *FEES]
    look = {"cell_fill_color": 230, "cell_fill_mode": "ROWS", "text_align": ("LEFT", "RIGHT", "RIGHT")}
    with document.table(rows, borders_layout=borders, repeat_headings=repeats, **look):
        pass
    found = [(page, line) for page, line in pages_and_lines(document) if "Model" in line]
    expected = [f"Product: {name}, {f'Delivery: {fee}, ' * bool(fee)}Repair: {repair}." for name, fee, repair in FEES]
    assert [line for _, line in found] == expected
    assert (found[0][0], found[-1][0]) == (1, document.pages_count) != (1, 1)


def test_another_table_on_the_next_page_has_its_own_header():
    document = Handbook()
    for header in (["Product", "Delivery", "Repair"], ["Item", "Deposit", "Price"]):
        with document.table([header, *FEES[1:4]]):
            document.add_page()
    assert "Item: Model M3, Deposit: $13, Price: $203." in text_of(document)


@pytest.mark.parametrize("borders", ["ALL", "NONE"])
@pytest.mark.parametrize("place", ["TOP", "MIDDLE", "BOTTOM"])
def test_a_wrapped_cell_is_one_cell(borders, place):
    document = Handbook()
    rows = [
        ["Service", "Fee for each visit to your home", "Notice"],
        ["Repair of a Built-In Oven or Hob", "$95", "2 days"],
    ]
    with document.table(
        [*rows, ["Check", "$20", "1 day"]], width=110, borders_layout=borders, v_align=place, line_height=5, padding=1.5
    ):
        pass
    assert (
        "Service: Repair of a Built-In Oven or Hob, Fee for each visit to your home: $95, Notice: 2 days."
        in text_of(document)
    )


@pytest.mark.parametrize("columns", [1, 2])
def test_running_heads_and_page_numbers_join_no_sentence(columns):
    document = Handbook(format=(148, 210))
    with document.text_columns(ncols=columns, text_align="J", line_height=1.3) as text:
        text.write(" ".join(SENTENCES))
    text = text_of(document)
    assert document.pages_count > 2
    assert " ".join(SENTENCES) in text
    assert text.count("Acme handbook 2025") == 1


def test_large_lines_are_headings_and_raised_marks_join_no_number():
    document = Handbook()
    document.write_html(
        "<h1>Terms, 2025</h1><h2>Routers</h2><p>The router costs $85<sup>2</sup>, and the cable $9<sup>99</sup>. "
        "It covers 40 m<sup>2</sup>.</p><p><sup>2</sup> Tax is included.</p>"
    )
    chunk = next(chunk for chunk in read_file("a.pdf", bytes(document.output())).chunks if "router" in chunk.text)
    assert chunk.headings == ("Terms, 2025", "Routers")
    assert chunk.text == "# Routers\nThe router costs $85, and the cable $9.99. It covers 40 m².\nTax is included."


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_turned_table_is_read_upright_and_without_its_watermark(angle):
    document = FPDF(format=(200, 200))
    document.add_page()
    document.set_font("helvetica", size=11)
    with document.rotation(angle, 100, 100), document.table([["Product", "Delivery", "Repair"], *FEES[:3]]):
        pass
    with document.rotation(45, 100, 100):
        document.text(80, 100, "DRAFT")
    assert text_of(document).startswith("Product: Model M0, Repair: $200. Product: Model M1, Delivery: $11,")
    assert "DRAFT" not in text_of(document)


def test_dots_that_lead_to_a_price_part_two_cells():
    document = Handbook()
    document.set_font("courier")
    document.multi_cell(0, 6, "Coffee ........ $3\nIced tea ...... $4\nSoup .......... $7")
    assert "Coffee: $3. Iced tea: $4. Soup: $7." in text_of(document)


def test_a_scan_is_named_though_its_page_has_a_number():
    document = Handbook()
    document.cell(text="Parcels take two days.")
    document.add_page()
    document.image(Image.new("L", (60, 80), 200), w=150)
    assert read_file("a.pdf", bytes(document.output())).omission.endswith("only pictures, and need OCR: 2")


def test_a_font_that_hides_its_letters_is_refused():
    document = FPDF()
    document.add_page()
    document.add_font("sans", fname=f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf")
    document.set_font("sans")
    document.multi_cell(0, text=" ".join(SENTENCES[:4]))
    content = io.BytesIO(document.output()).getvalue()
    assert SENTENCES[0] in read_file("a.pdf", content).chunks[0].text
    with pytest.raises(UnreadableError, match="fonts do not say which letters"):
        read_file("a.pdf", re.sub(b"/ToUnicode", b"/NoUnicode", content))
