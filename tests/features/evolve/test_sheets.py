import pytest

from dlos.core.errors import SetupError
from dlos.features.evolve.commands.verdict_sheets import read_sheet
from dlos_sdk import Axis

A, B = "0a" * 16, "1b" * 16
CLEAN = f"request_id,verdict,comment\n{A},ok,\n{B},bad,Café was shut\n"


def read(content):
    sheet = read_sheet("labels.csv", content.encode() if isinstance(content, str) else content)
    return [(feedback.request_id, feedback.accepted, feedback.comment) for _, feedback in sheet.verdicts]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        'Labels for "March", week 2,,\n\n' + CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN + CLEAN.splitlines()[0],
        f' Comment ,, "Request ID",VERDICT\n,x, {A.upper()} , OK \n"Café was shut",,{B},Rejected',
        f"id,accepted,note\n{A},TRUE\n{B},0,Café was shut",
        f"id,rejected,note\n{A},no\n{B},yes,Café was shut",
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(content):
    assert read(content) == [(A, True, ""), (B, False, "Café was shut")]


@pytest.mark.parametrize(
    ("comment", "encoding"), [("Zoë Sôtö-Façgârô", "utf-8"), ("价格不对，应该是三十元", "gb18030")]
)
def test_a_comment_keeps_its_letters(comment, encoding):
    assert read(f"id,verdict,comment\n{A},bad,{comment}".encode(encoding)) == [(A, False, comment)]


def test_two_bare_columns_need_no_header():
    assert read(f"{A};ok\n{B};bad") == [(A, True, ""), (B, False, "")]


def test_the_other_columns_and_rows_that_were_not_filled_in():
    text = f'id,verdict,axis,start,end,source,group,output\n{A},,,,,,,"two\nlines"\n{B},bad,Logic,2,9.0,qa,g,x'
    sheet = read_sheet("labels.csv", text.encode())
    ((place, feedback),) = sheet.verdicts
    assert (place, sheet.unfilled) == ("labels.csv, line 4", 1)
    assert (feedback.axis, feedback.span.end, feedback.source, feedback.group) == (Axis.AXIS_RCS, 9, "qa", "g")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"id,label\n{A},1", "line 2: label: '1' could mean either"),
        (f"id,verdict\n{A},PASS", "line 2: verdict: must be ok or bad"),
        ("id,verdict\n,ok", "line 2: has a verdict but no request id"),
        (f"id,verdict,verdict\n{A},ok,bad", "two columns named verdict"),
        (f'id,verdict,comment\n{A},ok,"open\n{B},bad,', "line 2: is not CSV"),
        (f"id,verdict,start\n{A},bad,3", "start and end"),
        (f"id,verdict,axis\n{A},bad,tone", "axis"),
        (f"id,verdict\n{A},", "holds no verdict"),
        ("", "has no header"),
        (b"PK\x03\x04\x14\x00", "save it as CSV"),
    ],
)
def test_a_doubtful_sheet_is_refused_with_the_cause(content, cause):
    with pytest.raises(SetupError, match=cause):
        read(content)
