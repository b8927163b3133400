"""One set of tables, saved in every format by the libraries that people use, must read the same."""

import csv
import io
import json
from html import escape

import docx
import openpyxl
import pptx
import pytest
from fpdf import FPDF

from dlos.features.knowledge.reading.formats import read_file

LEFT, UP = "<", "^"
"""A cell that is merged with that neighbour."""

TABLES = {
    "an empty cell": (
        [["Product", "Delivery", "Repair"], ["Oven", "$20", "$95"], ["Fridge", "", "$110"], ["Washer", "$28", ""]],
        [
            "Product: Oven, Delivery: $20, Repair: $95",
            "Product: Fridge, Repair: $110",
            "Product: Washer, Delivery: $28",
        ],
    ),
    "a title": (
        [["Spring fees", LEFT, LEFT], ["Product", "Delivery", "Repair"], ["Oven", "$20", "$95"], ["Hob", "$9", "$40"]],
        ["Product: Oven, Delivery: $20, Repair: $95", "Product: Hob, Delivery: $9, Repair: $40"],
    ),
    "two header rows": (
        [
            ["Product", "Delivery", LEFT, "Repair", LEFT],
            [UP, "Town", "Country", "Town", "Country"],
            ["Oven", "$20", "$30", "$95", "$120"],
            ["Hob", "$9", "$14", "$40", "$55"],
        ],
        [
            "Product: Oven, Delivery Town: $20, Delivery Country: $30, Repair Town: $95, Repair Country: $120",
            "Product: Hob, Delivery Town: $9, Delivery Country: $14, Repair Town: $40, Repair Country: $55",
        ],
    ),
    "years as headers": (
        [["Plan", "2024", "2025"], ["Basic", "$10", "$12"], ["Plus", "$20", "$24"]],
        ["Plan: Basic, 2024: $10, 2025: $12", "Plan: Plus, 2024: $20, 2025: $24"],
    ),
    "weights as headers": (
        [["Zone", "1 kg", "5 kg"], ["North", "$4", "$9"], ["South", "$5", "$11"]],
        ["Zone: North, 1 kg: $4, 5 kg: $9", "Zone: South, 1 kg: $5, 5 kg: $11"],
    ),
    "words in the first row": (
        [["Product", "Price"], ["Oven", "On request"], ["Hob", "$200"], ["Fan", "$40"], ["Tap", "$35"]],
        ["Product: Oven, Price: On request", "Product: Hob, Price: $200", "Product: Fan, Price: $40"],
    ),
    "no header": (
        [["Delivery fee", "$15"], ["Return period", "30 days"], ["Colour", "Red"]],
        ["Delivery fee: $15", "Return period: 30 days", "Colour: Red"],
    ),
    "decimal commas": (
        [["Product", "Weight"], ["Pan", "1,250 kg"], ["Wok", "0,980 kg"], ["Stove", "1.200 kg"]],
        ["Product: Pan, Weight: 1.25 kg", "Product: Stove, Weight: 1200 kg"],
    ),
    "thousands": (
        [["Product", "Price"], ["Oven", "$1,250"], ["Hob", "$980.50"]],
        ["Product: Oven, Price: $1,250", "Product: Hob, Price: $980.50"],
    ),
}
MERGED = (
    [["Product", "Returns", "Warranty"], ["Lamp", "30 days", "1 year"], ["Fan", UP, "2 years"], ["Gift", "None", LEFT]],
    ["Product: Fan, Returns: 30 days, Warranty: 2 years", "Product: Gift, Returns: None, Warranty: None"],
)


def cells_of(rows):
    """Each cell's row, column, text, and how many rows and columns it covers."""
    for top, row in enumerate(rows):
        for left, text in enumerate(row):
            if text not in (LEFT, UP):
                down = next((n for n, r in enumerate(rows[top + 1 :], 1) if r[left] != UP), len(rows) - top)
                across = next((n for n, cell in enumerate(row[left + 1 :], 1) if cell != LEFT), len(row) - left)
                yield top, left, text, down, across


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def as_html(rows):
    lines = [""] * len(rows)
    for top, _, text, down, across in cells_of(rows):
        lines[top] += f"<td rowspan={down} colspan={across}>{escape(text)}"
    return "a.html", f"<table>{''.join(f'<tr>{line}' for line in lines)}</table>".encode()


def as_docx(rows):
    document = docx.Document()
    table = document.add_table(len(rows), len(rows[0]))
    for top, left, text, down, across in cells_of(rows):
        table.cell(top, left).merge(table.cell(top + down - 1, left + across - 1)).text = text
    return "a.docx", saved(document)


def as_pptx(rows):
    deck = pptx.Presentation()
    table = (
        deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_table(len(rows), len(rows[0]), 0, 0, 9**7, 9**7).table
    )
    for top, left, text, down, across in cells_of(rows):
        if down * across > 1:
            table.cell(top, left).merge(table.cell(top + down - 1, left + across - 1))
        table.cell(top, left).text = text
    return "a.pptx", saved(deck)


def as_xlsx(rows):
    book = openpyxl.Workbook()
    for top, left, text, down, across in cells_of(rows):
        book.active.cell(top + 3, left + 2, text)
        book.active.merge_cells(None, top + 3, left + 2, top + down + 2, left + across + 1)
    return "a.xlsx", saved(book)


def as_csv(rows):
    csv.writer(file := io.StringIO()).writerows([["" if cell in (LEFT, UP) else cell for cell in row] for row in rows])
    return "a.csv", file.getvalue().encode()


def as_pdf(rows, borders="ALL"):
    document = FPDF()
    document.add_page()
    document.set_font("helvetica", size=10)
    with document.table(borders_layout=borders, text_align="CENTER", num_heading_rows=1 + (UP in rows[1])) as table:
        made = [table.row() for _ in rows]
        for top, _, text, down, across in cells_of(rows):
            made[top].cell(text, rowspan=down, colspan=across)
    return "a.pdf", bytes(document.output())


def as_pdf_without_lines(rows):
    return as_pdf(rows, "NONE")


def lines_read(name, content):
    read = read_file(name, content)
    assert not read.omission
    if name.endswith((".csv", ".xlsx")):
        return [", ".join(map(": ".join, json.loads(chunk.text).items())) for chunk in read.chunks]
    return [line.removesuffix(".") for chunk in read.chunks for line in chunk.text.splitlines()]


def assert_has(lines, expected):
    assert [row for row in expected if not any(line.endswith(row) for line in lines)] == [], lines


@pytest.mark.parametrize("save", [as_html, as_docx, as_pptx, as_xlsx, as_csv, as_pdf, as_pdf_without_lines])
@pytest.mark.parametrize("kind", TABLES)
def test_each_cell_stays_under_its_header(save, kind):
    rows, expected = TABLES[kind]
    assert_has(lines_read(*save(rows)), expected)


@pytest.mark.parametrize("save", [as_html, as_docx, as_pptx, as_xlsx, as_pdf])
def test_a_merged_cell_counts_in_each_of_its_rows_and_columns(save):
    assert_has(lines_read(*save(MERGED[0])), MERGED[1])


@pytest.mark.parametrize(
    ("text", "last"),
    [
        (",name,price\n0,Kettle,$39\n1,Toaster,$54", "(column 1): 1, name: Toaster, price: $54"),
        (",price\nKettle,$39\nToaster,$54", "(column 1): Toaster, price: $54"),
        ("name,price,\nKettle,$39,new\nToaster,$54,old", "name: Toaster, price: $54, (column 3): old"),
        ("Hire,Summer\nname,weight_kg\nDrill,4\nSaw,12", "name: Saw, weight_kg: 12"),
        ("Hire,Summer\n\nGerät,Masse\nDrill,4\nSaw,12", "Gerät: Saw, Masse: 12"),
        ("Exported,2025-03-01\nBy,Ann\nItem,Stock\nDrill,4\nSaw,12\nAxe,3", "Item: Axe, Stock: 3"),
        ("Staff list,Berlin\nName,Department\nAnn,Sales\nBo,Legal", "Name: Bo, Department: Legal"),
        (
            "Name,Phone,Phone\nAnn,none,desk\nBo,mobile,desk",
            "Name: Bo, Phone (column 2): mobile, Phone (column 3): desk",
        ),
        ("Item,Weight,Price\n,kg,EUR\nDrill,4,30\nSaw,12,45", "Item: Saw, Weight kg: 12, Price EUR: 45"),
        ("Item,Price\n\nDrill,4\n\nSaw,12\n\nAxe,3", "Item: Axe, Price: 3"),
        ("Item,Price\nDrill,$4\nSaw,$12\n\nCountry,Days\nPeru,9\nChad,14", "Country: Chad, Days: 14"),
        ("Item,Price\nDrill,$4\nSaw,$12\n\nAxe,$9\nFile,$2", "Item: File, Price: $2"),
        ("Item;Weight\nPan;1,250\nPot;2,375", "Item: Pot, Weight: 2,375, decimal mark: ,"),
    ],
)
def test_a_sheets_header_is_found(text, last):
    read = read_file("a.csv", text.encode())
    assert (", ".join(map(": ".join, json.loads(read.chunks[-1].text).items())), read.omission) == (last, "")


def test_a_header_that_may_be_a_title_is_named():
    omission = read_file("a.csv", "Verleih,Sommer\nGerät,Masse\nDrill,4\nSaw,12".encode()).omission
    assert "row 1 was read as the header; if row 2 is the header" in omission


def test_each_row_keeps_its_caption_and_section():
    rows = "<tr><th>Item<th>Fee<tr><th colspan=2>Indoors<tr><td>Lamp<td>$3<tr><th colspan=2>Garden<tr><td>Hose<td>$5"
    lines = lines_read("a.html", f"<table><caption>Fees 2025</caption>{rows}</table>".encode())
    assert_has(lines, ["Fees 2025, Indoors, Item: Lamp, Fee: $3", "Fees 2025, Garden, Item: Hose, Fee: $5"])


def test_a_table_that_lays_out_a_page_is_no_table():
    inner = "<table><tr><th>Maker<td>Acme<tr><th>Colour<td>Red<br>Blue</table>"
    page = f"<table><tr><td>Menu<td>Welcome<tr><td>Links<td><h2>Lamp</h2>{inner}</table>"
    assert lines_read("a.html", page.encode())[-3:] == ["# Lamp", "Maker: Acme", "Colour: Red Blue"]
