import datetime
import io
import json
import zipfile

import docx
import openpyxl
import pptx
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from dlos.features.knowledge.reading.errors import UnreadableError
from dlos.features.knowledge.reading.formats import read_file

ACCOUNTING = '_($* #,##0.00_);_($* (#,##0.00);_($* "-"??_);_(@_)'


def read(name, document):
    document.save(file := io.BytesIO())
    return read_file(name, file.getvalue())


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (0.15, "0%", "15%"),
        (1234.5, '"$"#,##0.00', "$1,234.50"),
        (19.9, "#,##0.00\\ [$€-407]", "19.90 €"),
        (-5, ACCOUNTING, "-$5.00"),
        (0, ACCOUNTING, "$0"),
        (0.1 + 0.2, "General", "0.3"),
        (4006381333931, "General", "4006381333931"),
        (42, "00000", "00042"),
        (True, "General", "TRUE"),
        (datetime.date(2025, 3, 4), "mm-dd-yy", "2025-03-04"),
        (datetime.datetime(2025, 3, 4, 9, 30), "dd/mm/yyyy hh:mm", "2025-03-04 09:30"),
        (datetime.date(2025, 3, 4), "d mmmm yyyy", "4 March 2025"),
        (datetime.time(14, 5), "h:mm AM/PM", "2:05 PM"),
        (datetime.timedelta(hours=30), "[h]:mm", "30:00"),
        (CellRichText("$30", TextBlock(InlineFont(vertAlign="superscript"), "1")), "General", "$30"),
    ],
)
def test_a_cell_reads_as_it_is_shown(value, code, shown):
    book = openpyxl.Workbook()
    book.active.append(["Name", "Kind", "Value"])
    book.active.append(["Kettle", "Sample", value])
    book.active["C2"].number_format = code
    assert json.loads(read("a.xlsx", book).chunks[0].text)["Value"] == shown


def test_each_visible_sheet_is_read_under_its_name():
    book = openpyxl.Workbook()
    for title, price in (("Retail", 30), ("Old", 25), ("Trade", "=B9*2")):
        book.create_sheet(title).append(["Name", "Price"])
        book[title].append(["Kettle", price])
    book["Old"].sheet_state = "hidden"
    found = read("a.xlsx", book)
    assert [chunk.headings for chunk in found.chunks] == [("Retail", "Kettle"), ("Trade", "Kettle")]
    assert "in the sheet Trade, formulas such as B2 have no value" in found.omission


def test_a_slide_is_a_page_under_its_title():
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = "Plans 2025"
    slide, hidden = (deck.slides.add_slide(deck.slide_layouts[1]) for _ in range(2))
    slide.shapes.title.text, hidden.shapes.title.text = "Gold", "Withdrawn"
    hidden.element.set("show", "0")
    line = slide.placeholders[1].text_frame.paragraphs[0]
    for text, baseline in (("It costs $30", 0), ("1", 30000), (" a month.", 0)):
        (run := line.add_run()).text = text
        run.font._element.set("baseline", str(baseline))
    slide.shapes.add_group_shape().shapes.add_textbox(0, 9**7, 9, 9).text = "Calls are free."
    figures = CategoryChartData(number_format="0%")
    figures.categories = ["Spring", "Autumn"]
    figures.add_series("Discount", [0.1, 0.25])
    slide.shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, 0, 9**7 + 1, 9, 9, figures)
    slide.notes_slide.notes_text_frame.text = "Roaming is extra."
    last = read("a.pptx", deck).chunks[-1]
    assert (last.page, last.headings) == (2, ("Plans 2025", "Gold"))
    assert last.text.splitlines()[1:] == [
        *("It costs $30 a month.", "Calls are free.", "Spring, Discount: 10%.", "Autumn, Discount: 25%."),
        "Roaming is extra.",
    ]


@pytest.mark.parametrize(
    ("rows", "lines"),
    [
        ([["Studio", "Loft"], ["$70 a night", "$95 a night"]], ["Studio: $70 a night, Loft: $95 a night."]),
        (
            [["Studio", "Loft"], ["It sleeps two.\nNo pets.", "It sleeps four.\nPets are fine."]],
            ["Studio", "It sleeps two.", "No pets.", "Loft", "It sleeps four.", "Pets are fine."],
        ),
    ],
)
def test_text_boxes_that_line_up_stay_under_their_headers(rows, lines):
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    for top, row in enumerate(rows):
        for left, text in enumerate(row):
            shapes.add_textbox(left * 10**6 + top, top * 10**6 - left, 10**5, 10**5).text = text
    assert read("a.pptx", deck).chunks[0].text.splitlines()[-len(lines) :] == lines


def test_a_raised_mark_in_word_joins_no_number():
    document = docx.Document()
    line = document.add_paragraph("The router costs $85")
    line.add_run("2").font.superscript = True
    line.add_run(" in every store.")
    assert read("a.docx", document).chunks[0].text == "The router costs $85 in every store."


@pytest.mark.parametrize("kind", ["docx", "xlsx", "pptx"])
def test_an_archive_past_the_limit_is_refused_unopened(kind):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("part.xml", "")
        archive.getinfo("part.xml").file_size = 2**31 - 1
    with pytest.raises(UnreadableError, match="unpacks to more than 1 GiB"):
        read_file(f"a.{kind}", file.getvalue())
