import asyncio
import io
import json

import docx
import psutil
import pytest
from fpdf import FPDF
from hypothesis import given
from hypothesis import strategies as st

from dlos.features.knowledge.reading.errors import UnreadableError
from dlos.features.knowledge.reading.formats import read_file
from dlos.features.knowledge.reading.process import Reader
from dlos.features.knowledge.reading.prose import CHUNK_SIZE, Cutter

LONG = "Unused items can be returned within thirty days of delivery, provided that they are still in their first box."


def places(name, content):
    chunks = read_file(name, content if isinstance(content, bytes) else content.encode()).chunks
    return [(chunk.headings, chunk.page, chunk.text) for chunk in chunks]


def pdf(*pages, password=None):
    document = FPDF()
    document.set_font("helvetica", size=14)
    if password:
        document.set_encryption(owner_password="owner", user_password=password)
    for text in pages:
        document.add_page()
        document.multi_cell(0, text=text)
    return bytes(document.output())


def test_a_pdf_keeps_its_pages_headings_and_sentences():
    assert places("a.PDF", pdf(f"Returns\n{LONG}", "They are refunded at once.")) == [
        (("Returns",), 1, f"# Returns\n{LONG}"),
        (("Returns",), 2, "They are refunded at once."),
    ]


def test_a_word_file_keeps_its_headings_and_tables():
    document = docx.Document()
    document.add_heading("Kettles", 0)
    document.add_heading("Prices", 1)
    table = document.add_table(2, 2)
    for position, text in enumerate(["Model", "Price", "X200", "$30"]):
        table.cell(*divmod(position, 2)).text = text
    document.save(saved := io.BytesIO())
    ((headings, _, text),) = places("a.docx", saved.getvalue())
    assert (headings, text.splitlines()[-1]) == (("Kettles", "Prices"), "Model: X200, Price: $30.")


def test_a_page_gives_only_its_content():
    page = """<meta charset="iso-8859-1"><title>Café</title><nav>Home</nav><script>x = 1</script>
    <h2>Fish &amp; chips</h2><p>They cost <del>£12</del> <a href="/x">£9</a>.</p>"""
    ((headings, _, text),) = places("a.html", page.encode("latin-1"))
    assert (headings, text) == (("Café", "Fish & chips"), "# Fish & chips\nThey cost £9.")


@pytest.mark.parametrize(
    ("opening", "encoding", "text"),
    [
        ('<meta charset="Shift_JIS">', "cp932", "① It costs 850円."),
        ('<meta charset="iso-8859-1">', "cp1252", "It costs €9."),
        ('<meta http-equiv="Content-Type" content="text/html; charset=gb2312">', "gbk", "朱镕基的书售价为45元。"),
        (f'<style>{"p {}" * 5000}</style><meta charset="windows-1250">', "cp1250", "It costs 45 zł."),
        ('<meta charset="windows-1252">', "utf-8-sig", "Crème costs £7."),
        ("", "utf-16", "Crème costs £7."),
        ("", "utf-8", "Crème costs £7."),
    ],
    ids=lambda value: value[:20],
)
def test_a_page_is_decoded_as_a_browser_does_it(opening, encoding, text):
    assert places("a.html", f"{opening}<p>{text}".encode(encoding))[0][2] == text


def test_a_bad_byte_spoils_only_itself():
    assert (
        places("a.html", b"<meta charset=utf-8><p>Caf\xc3\xa9 \xff costs \xc2\xa37.")[0][2] == "Café \ufffd costs £7."
    )


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("$30<sup>1</sup> each", "$30 each"),
        ("$30<sup>1,2</sup> each", "$30 each"),
        ('$30<a href="#n12"><sup>12</sup></a> each', "$30 each"),
        ("$30<sup>12</sup> each<p><sup>12</sup> With tax.", "$30 each\nWith tax."),
        ("30<sup>14</sup> days", "30 days"),
        ("$29.99<sup>12</sup>", "$29.99"),
        ("<b>$29</b><sup>99</sup>", "$29.99"),
        ("<sup>$</sup>1,299<sup>00</sup>", "$1,299.00"),
        ("$29.<sup>99</sup>", "$29.99"),
        ("29<sup>99</sup> €", "29.99 €"),
        ('$29<span class="price-cents">99</span>', "$29.99"),
        ('$30<span style="vertical-align: super">3</span>', "$30"),
        ("40 m<sup>2</sup> on the 3<sup>rd</sup>", "40 m² on the 3rd"),
        ("5 × 10<sup>6</sup> cells", "5 × 10⁶ cells"),
    ],
)
def test_raised_text_joins_no_number(written, read):
    assert places("a.html", f"<p>It is {written}")[0][2] == f"It is {read}"


def test_markdown_headings_nest():
    text = "---\ntitle: Shop\n---\nKettles\n=======\n## X200\nIt is red.\n```\n# no heading\n```\n# Fans\nThey turn."
    assert [headings for headings, _, _ in places("a.md", text)] == [("Shop", "Kettles", "X200"), ("Shop", "Fans")]


def test_each_json_record_stands_under_its_name():
    records = {"items": [{"name": "X200", "wifi": False}, {"name": "X300", "notes": f"{LONG} " * 5}]}
    found = places("a.json", json.dumps(records))
    assert found[0] == (("X200",), 0, '{"items": {"name": "X200", "wifi": false}}')
    assert {headings for headings, _, _ in found[1:]} == {("X300",)}
    assert sum(text.count(LONG) for _, _, text in found) == 5


@pytest.mark.parametrize(
    "content",
    [
        'Name,Price\nCafé,"3,50 €"\nTea,2 €'.encode("utf-8-sig"),
        "Name;Price\r\n\r\nCafé;3,50 €\r\n;\r\nTea;2 €\r\n".encode("cp1252"),
        "sep=\t\nName\tPrice\nCafé\t3,50 €\nTea\t2 €".encode("utf-16"),
        "Prices;\n;\nName;Price\nCafé;3,50 €\nTea;2 €".encode(),
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(content):
    rows = [json.loads(text) for _, _, text in places("a.csv", content)]
    assert rows == [{"Name": "Café", "Price": "3,50 €"}, {"Name": "Tea", "Price": "2 €"}]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", pdf("Secret.", password="open"), "it needs a password"),
        ("a.pdf", pdf(""), "no text; a scan needs OCR"),
        ("a.pdf", b"Hello", "damaged, or no PDF"),
        ("a.docx", b"\xd0\xcf\x11\xe0", "old .doc"),
        ("a.xlsx", b"PK", "damaged, or no XLSX"),
        ("a.xls", b"", "save it as .xlsx"),
        ("a.odt", b"PK", ".odt is no format"),
        ("a.html", bytes(range(256)) * 9, "not text"),
        ("a.html", b"<table>" + b"<tr><td colspan=1000 rowspan=0>a" * 5000, "merged cells"),
        ("a.txt", bytes(range(256)), "not text"),
        ("a.md", b" \n", "no text"),
        ("a.json", b'{\n"a": }', "line 2 is not JSON"),
        ("a.jsonl", b"{}\n\n{]", "line 3 is not JSON"),
        ("a.json", b"[" * 10_000, "nested too deeply"),
        ("a.json", b'["\\ud83d"]', "surrogate"),
        ("a.csv", b"a,b\n1,2\n3,4\n5,6,7", "line 4 has more cells"),
        ("a.csv", b'a,b\n1,"2', "line 2 is not CSV"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_names_the_cause(name, content, cause):
    with pytest.raises(UnreadableError, match=cause):
        read_file(name, content)


@given(
    st.lists(
        st.sampled_from(["Alpha", "beta", "7", "中文", ". ", "。", "\n", "\n\n", " ", "\n# ", "\n- "]), max_size=400
    )
)
def test_cutting_loses_no_word_and_keeps_chunks_small(parts):
    text = "".join(parts)
    for chunks in (list(Cutter().markdown(text)), list(Cutter().plain(text))):
        assert all(len(chunk.text) < 2 * CHUNK_SIZE for chunk in chunks)
        kept = "".join("".join((*chunk.headings, chunk.text)) for chunk in chunks)
        assert all(kept.count(word) >= text.count(word) for word in ("Alpha", "beta", "中文"))


def test_a_reader_that_dies_costs_only_its_file():
    async def read():
        others = set(psutil.Process().children())
        async with Reader() as reader:
            await reader.read("a.txt", b"One.")
            (child,) = set(psutil.Process().children()) - others
            child.kill()
            with pytest.raises(UnreadableError, match="crashed"):
                await reader.read("b.txt", b"Two.")
            return await reader.read("c.txt", b"Three.")

    assert asyncio.run(read()).chunks[0].text == "Three."
