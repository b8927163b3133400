"""The services are played by a local server, which answers as their documentation says. No live one is reached."""

import asyncio
import time
from functools import partial
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from benchmarks.stand_in import stall, whole
from dlos.config import KnowledgeSettings, OutsideSource
from dlos.core.errors import SetupError
from dlos.core.schema import parse_table
from dlos.features.knowledge.library import Library
from dlos.features.knowledge.outside.asking import open_service, question_of
from dlos.features.knowledge.outside.service import SourceError
from dlos.features.knowledge.retrieval import Knowledge
from dlos.inference.scheduler import Grant
from dlos_sdk import CheckStatus, Decision, Label
from dlos_sdk.v1.host_pb2 import RetrieveRequest

KEY = "key-for-tests"
CLAIM = "The Harbour Bridge is 500 metres long."
ARTICLE = """<table class="infobox"><tr><th colspan="2">Harbour Bridge
<tr><th>Length<td>1,149 m<sup class="reference">[2]</sup><tr><th>Opened<td>1932</table><p>It is a steel arch.
<h2>Tolls</h2><table><tr><th>Vehicle<th>Toll<tr><td>Car<td>$4</table>
<div class="navbox">Other bridges</div>"""


@pytest.fixture(scope="module")
def shop(sqlite_shop):
    return sqlite_shop


def hits(*numbers, **more):
    return whole({"query": {"search": [{"ns": 0, "title": f"Page {n}", "pageid": n} for n in numbers]}} | more)


def page(html):
    return whole({"parse": {"title": "Page 1", "pageid": 1, "text": html}})


def found(*snippets, **more):
    results = [{"title": "Bridge", "link": f"https://example.org/{n}", "snippet": s} for n, s in enumerate(snippets)]
    return whole({"search_metadata": {"status": "Success"}, "organic_results": results} | more)


def results(*texts):
    return whole({"results": [{"id": f"doc-{n}", "text": text} for n, text in enumerate(texts)]})


def queries(outside):
    return [dict(parse_qsl(urlsplit(call.path).query)) for call in outside.calls]


@pytest.fixture
def ask(outside, monkeypatch):
    """Asks one service about each claim in turn. A failure stands in the place of its pages."""
    monkeypatch.setenv("SOURCE_KEY", KEY)

    async def each(kind, claims, settings):
        usual = {"url": outside.url, "api_key_env": "SOURCE_KEY", "requests_per_second": 1000.0}
        service, answers = open_service("web", OutsideSource(kind=kind, **usual | settings)), []
        for claim in claims:
            try:
                answers.append(await service.search(question_of("tenant", claim, time.monotonic() + 20)))
            except SourceError as error:
                answers.append(str(error))
        await service.close()
        return answers

    return lambda kind, *claims, **settings: asyncio.run(each(kind, claims or [CLAIM], settings))


def test_a_wiki_is_searched_page_by_page_and_cached(ask, outside):
    outside.will(
        hits(1, **{"continue": {"sroffset": 1, "continue": "-||"}}),
        hits(2),
        page(ARTICLE),
        whole({"error": {"code": "nosuchpageid"}}),
    )
    (only,), again = ask("mediawiki", CLAIM, CLAIM, contact="ops@example.org")
    assert (only.name, again) == (outside.url.replace("v1", "index.php?title=Page_1"), [only])
    assert "Harbour Bridge, Length: 1,149 m.\nHarbour Bridge, Opened: 1932." in only.chunks[0].text
    assert (only.chunks[1].headings, only.chunks[1].text) == (("Page 1", "Tolls"), "# Tolls\nVehicle: Car, Toll: $4.")
    first, second, third, _ = queries(outside)
    assert (first["srsearch"], second["sroffset"], second["continue"], third["pageid"]) == (
        "harbour bridge long",
        "1",
        "-||",
        "1",
    )
    assert outside.calls[0].headers["user-agent"].endswith("(ops@example.org)")


def test_a_wiki_is_searched_by_name_if_no_page_has_all_words(ask, outside):
    outside.will(hits(), hits(1), page("<h2>Size</h2><p>It is long.</p>"))
    ((only,),) = ask("mediawiki")
    assert (queries(outside)[1]["srsearch"], only.chunks[0].headings) == ("harbour bridge", ("Page 1", "Size"))


def test_keywords_keep_their_vowel_signs():
    assert question_of("tenant", "दिल्ली भारत की राजधानी है।", 0).keywords == "दिल्ली भारत की राजधानी है"


def test_serpapi_is_paged_and_no_result_is_no_error(ask, outside):
    nothing = whole({"search_metadata": {"status": "Success"}, "error": "Google has no results."})
    outside.will(found("One.", serpapi_pagination={"next": "https://serpapi.example/next"}), found("Two."), nothing)
    pages, none = ask("serpapi", CLAIM, "Nothing is known.")
    assert ([each.chunks[0].text for each in pages], none) == (["One.", "Two."], [])
    assert [(query["start"], query["api_key"]) for query in queries(outside)[:2]] == [("0", KEY), ("10", KEY)]


@pytest.mark.parametrize(
    ("kind", "parameter", "answer"), [("mediawiki", "srsearch", hits()), ("serpapi", "q", found())]
)
def test_a_claim_holds_no_operator_or_parameter(ask, outside, kind, parameter, answer):
    outside.will(answer, answer)
    ask(kind, 'insource:/x*/ -cat "dog" OR site:y.org &action=edit#z')
    assert queries(outside)[0][parameter] == "insource x cat dog site y org action edit z"


def test_a_companys_own_search_takes_any_shape(ask, outside):
    claim = 'A "quoted" {limit} &b=c.'
    answer = whole({"hits": {"hits": [{"_id": 7, "_source": {"body": "It is long."}}]}})
    shape = {"results_path": "hits.hits", "text_path": "_source.body", "id_path": "_id"}
    outside.will(answer, answer)
    request = {"query": {"match": {"body": "{query}"}}, "size": "{limit}"}
    ((only,),) = ask("http", claim, request=request, api_key_prefix="ApiKey ", **shape)
    assert (only.name, outside.calls[0].body) == ("7", {"query": {"match": {"body": claim}}, "size": 5})
    assert outside.calls[0].headers["authorization"] == f"ApiKey {KEY}"
    ask("http", claim, method="GET", url=f"{outside.url}?index=a", request={"q": "{query}"}, **shape)
    assert queries(outside)[1] == {"index": "a", "q": claim}


@pytest.mark.parametrize(
    ("kind", "busy", "answer"),
    [
        ("mediawiki", whole({"error": {"code": "ratelimited", "info": "Slow down."}}), hits()),
        ("serpapi", whole({"search_metadata": {"status": "Error"}, "error": "Try again."}, 503), found()),
        ("http", whole({}, 429, retry_after="Wed, 21 Oct 2015 07:28:00 GMT"), results()),
    ],
)
def test_a_passing_failure_is_tried_again(ask, outside, kind, busy, answer):
    outside.will(busy, answer)
    assert (ask(kind, "bridges are long"), len(outside.calls)) == ([[]], 2)


@pytest.mark.parametrize(
    ("kind", "answer", "cause"),
    [
        ("mediawiki", whole({"error": {"code": "readapidenied", "info": "Log in."}}), "readapidenied: Log in"),
        ("mediawiki", whole({"batchcomplete": True}), "documented shape"),
        ("serpapi", whole({"error": f"Invalid API key {KEY}."}, 401), "HTTP 401: Invalid API key …"),
        ("serpapi", whole({"error": "Your account has run out of searches."}, 429), "run out of searches"),
        ("http", whole({}, 302, location="/elsewhere"), "HTTP 302"),
        ("http", whole({"items": []}), "no list at 'results'"),
        ("http", whole("x" * 9 * 2**20), "larger than 8 MiB"),
    ],
)
def test_a_lasting_failure_names_its_cause_at_once(ask, outside, kind, answer, cause):
    outside.will(answer)
    assert cause in ask(kind)[0]
    assert len(outside.calls) == 1


def test_a_source_is_left_alone_for_as_long_as_it_asks(ask, outside):
    outside.will(whole({}, 429, retry_after="600"))
    assert all("HTTP 429; it is left alone" in cause for cause in ask("http", CLAIM, "Another claim."))
    assert len(outside.calls) == 1


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"kind": "mediawiki"}, "contact is required"),
        ({"kind": "mediawiki", "url": "https://de.wikipedia.org/w/api.php"}, "contact is required"),
        ({"kind": "serpapi"}, "api_key_env is required"),
        ({"kind": "serpapi", "api_key_env": "K", "text_path": "a"}, "text_path is only for"),
        ({"kind": "http", "url": "http://search.example", "request": {"q": "text:{query}"}}, "as a whole value"),
    ],
)
def test_a_faulty_source_is_refused(table, cause):
    with pytest.raises(SetupError, match=cause):
        parse_table(OutsideSource, table, "config.toml")


def facts(response):
    return next(check for check in response.checks if check.checker == "facts")


def test_a_claim_is_judged_by_an_outside_source(shop, outside):
    outside.will(results("Tea is a drink.", "The Harbour Bridge is 1,149 metres long."))
    response = shop.client.validate(CLAIM, knowledge=["own"])
    assert (response.claims[0].label, response.findings[0].evidence[0].id) == (Label.LABEL_CONTRADICTED, "own/doc-1")
    record = shop.client.get_decision(response.request_id)
    assert (record.knowledge[0].passages[0].place.document, record.replayable) == ("doc-1", False)


@pytest.mark.parametrize(("step", "cause"), [(stall, "gave no answer within 1000 ms"), (whole({}, 403), "HTTP 403")])
def test_a_source_that_fails_makes_the_check_partial(shop, outside, step, cause):
    outside.will(step, step)
    response = shop.client.validate("The Aero X200 costs $45. Our founder flew to space.", knowledge=["own", "docs"])
    assert (facts(response).status, response.decision) == (CheckStatus.CHECK_STATUS_PARTIAL, Decision.DECISION_BLOCK)
    assert cause in facts(response).reason
    assert [claim.label for claim in response.claims] == [Label.LABEL_CONTRADICTED]


def test_a_failure_does_not_count_for_a_claim_that_another_source_supports(shop, outside):
    outside.will(whole({}, 403))
    response = shop.client.validate("The Aero X200 costs $30.", knowledge=["own", "docs"])
    assert (len(outside.calls), response.decision) == (1, Decision.DECISION_PASS)


def test_each_claim_has_its_own_time(outside, tmp_path):
    def slowly(handler):
        time.sleep(0.3)
        hits()(handler)

    async def embed(_grant, texts):
        return [b"\0\0\x80?"] * len(texts)

    async def retrieve():
        wiki = OutsideSource(kind="mediawiki", url=outside.url, timeout_seconds=1, requests_per_second=1000.0)
        knowledge = Knowledge(
            Library(tmp_path), SimpleNamespace(embed=embed), KnowledgeSettings(sources={"wiki": wiki})
        )
        order = RetrieveRequest(
            queries=[{"text": f"some {thing} are long"} for thing in ["ab", "cd", "ef", "gh", "ij", "kl"]]
        )
        grant = Grant("tenant", "fast", time.monotonic() + 60)
        try:
            return await knowledge.retrieve(["wiki"], partial(asyncio.sleep, 0), grant, order)
        finally:
            await knowledge.close()

    outside.will(stall, *[slowly] * 5)
    assert [bool(result.failure) for result in asyncio.run(retrieve()).results] == [True] + [False] * 5


@pytest.mark.parametrize(
    ("output", "fields", "secret"),
    [
        ("The card 4111 1111 1111 1111 was billed for the kettle.", {}, "111"),
        ("The card `4111 1111 1111 1111` was billed twice.", {}, "111"),
        ("The account ana@fjordmail.no was billed twice.", {}, "fjordmail"),
        ("The card **4111** 1111 1111 1111 was billed.", {"prompt": "My card is 4111111111111111."}, "111"),
        (
            "It was billed on time.",
            {"prompt": "Was Zed77 billed?", "constraints": [{"pattern": "Zed77", "action": "redact"}]},
            "zed",
        ),
    ],
)
def test_what_screening_finds_is_never_sent(shop, outside, output, fields, secret):
    outside.will(results())
    shop.client.validate(output, knowledge=["own"], **fields)
    (call,) = outside.calls
    assert "billed" in call.body["query"]
    assert secret not in call.body["query"].lower()


def test_nothing_is_sent_unless_it_is_named_and_screened(shop, outside):
    outside.will(results())
    shop.client.validate("Kettles are warm.", knowledge=["docs"])
    response = shop.client.validate("Kettles are warm.", knowledge=["own"], rule_set="unscreened")
    assert ("enable one that screens" in facts(response).reason, outside.calls) == (True, [])
