import csv
import json
import re

import pytest
from playwright.sync_api import expect

from benchmarks.stand_in import completion

THINGS = ("lamp", "sofa", "kettle", "jacket", "printer", "tent", "helmet", "guitar", "blender", "mirror")
HOSTILE = (
    '=cmd() 😀 <img src=x onerror="alert(1)"><script>alert(2)</script> [a](javascript:alert(3))! It costs <b>$90</b>.'
)


def check(console, output, evidence, rule_set):
    console.follow("Playground")
    console.page.get_by_role("textbox", name="Output").fill(output)
    console.page.get_by_role("textbox", name="Evidence").fill(evidence)
    console.page.get_by_label("Rule set").select_option(rule_set)
    console.press("Check")
    return console.page.locator(".verdict .badge")


def label_prices(site, count):
    for number in range(count):
        thing, price, bad = THINGS[number % 10], 20 + 3 * number, number % 2
        evidence = [f"The {thing} costs ${price}."]
        answer = site.client.validate(f"The {thing} costs ${price + 200 * bad}.", evidence=evidence, rule_set="timid")
        site.client.feedback(answer.request_id, accepted=not bad)


def test_validate_find_label_evolve_approve_and_roll_back(console, site):
    page, claim = console.page, ("The hammock costs $95.", "The hammock costs $59.", "timid")
    expect(check(console, *claim)).to_have_text("Pass")
    console.sees("Rewrite from 0.45")
    console.follow("Rules")
    page.get_by_label("Rule set").select_option("timid")
    console.sees("0.45")
    console.press("Learn from the labels")
    console.sees("It has 0 labels, and needs about")
    label_prices(site, 80)

    console.follow("Decisions")
    page.get_by_role("searchbox").fill("HAMMOCK")
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr")).to_have_count(1)
    console.follow("The hammock costs $95.")
    page.get_by_label("Comment").fill("Wrong price.")
    console.press("Reject the output")
    console.sees("Take back")
    (given,) = site.client.get_decision(page.url.rpartition("/")[2]).feedback
    assert (given.accepted, given.comment, given.source.startswith("Support lead")) == (False, "Wrong price.", True)

    console.open("rules?rule_set=timid")
    console.press("Learn from the labels")
    console.sees("Labels read: 81.")
    console.follow("Refit")
    for shown in ("Passes the gate", "Better", "Softer: 0.", "A person rejected it", "+rewrite = "):
        console.sees(shown)
    console.confirm("Approve")
    console.sees("Approved")
    other = ("The canoe costs $95.", "The canoe costs $59.", "timid")
    expect(check(console, *other)).to_have_text("Rewrite")

    console.open("rules?rule_set=timid")
    console.confirm("Roll back")
    console.sees("Rolled back")
    expect(check(console, *other)).to_have_text("Pass")
    history = site.http.get("/v1/versions?rule_set=timid").json()["history"]
    assert [change["author"] for change in history] == ["Support lead", "Support lead", "rule files"]

    console.press("Sign out")
    deputy = site.http.post("/v1/keys", json={"name": "Deputy", "scopes": ["SCOPE_ADMIN"]}).json()
    console.sign_in(deputy["secret"], "rules?rule_set=timid").press("Roll back")
    expect(page.get_by_label("Your name")).to_have_value("Deputy")


@pytest.mark.parametrize(
    ("example", "decision", "shown"),
    [
        ("A wrong number", "Rewrite", "Removed: 60Added: 30"),
        ("A sound answer", "Pass", "The output, as it is."),
        ("A contradiction", "Rewrite", "Inconsistent"),
        ("A card number", "Rewrite", "Removed: 4716"),
        ("In Chinese", "Rewrite", "Removed: 早餐每位88元"),
    ],
)
def test_each_example_shows_what_it_says(console, example, decision, shown):
    console.press(example)
    expect(console.page.locator(".verdict .badge")).to_have_text(decision)
    console.sees(shown)


def test_back_returns_to_what_was_made_of_an_example(console):
    console.press("A sound answer")
    console.sees("Supported")
    output = console.page.get_by_role("textbox", name="Output")
    output.fill("My own words.")
    console.follow("Open the decision")
    console.sees("Particulars")
    console.page.go_back()
    expect(output).to_have_value("My own words.")
    console.sees("Supported")


def test_a_prompt_alone_is_answered_by_the_llm(console, llm):
    llm.will(completion("The crossing takes 40 minutes."))
    console.page.get_by_role("textbox", name="Prompt").fill("How long is the crossing?")
    console.page.get_by_role("textbox", name="Evidence").fill("The crossing takes 40 minutes.")
    console.press("Generate and check")
    expect(console.page.locator("mark.good")).to_have_text("The crossing takes 40 minutes.")


def test_an_attempt_of_a_blocked_run_says_so_first(console, site):
    run = site.client.run("It costs $9.", evidence=["It costs $5."], max_rewrites=0)
    console.open(f"decision/{run.attempts[-1].validation.request_id}")
    expect(console.page.locator(".verdict .badge")).to_have_text("Rewrite")
    expect(console.page.locator(".notice")).to_contain_text("blocked in the end")


def test_html_and_script_stay_text_on_every_page(console, site):
    page, session = console.page, "<i>a/b?c#d 😀"
    fields = {"prompt": HOSTILE, "evidence": {HOSTILE: "It costs $30."}, "facts": {HOSTILE: HOSTILE}}
    calls = [{"name": "<u>", "arguments": json.dumps({"a": HOSTILE})}]
    answer = site.client.validate(HOSTILE, rule_set="hostile", session_id=session, tool_calls=calls, **fields)
    site.client.add_documents("hostile", {"<img src=x onerror=alert(4)>.txt": HOSTILE.encode()})

    def shows_it_as_text():
        console.sees(re.compile(re.escape('<img src=x onerror="alert(1)">')))
        assert page.locator("main :is(img, script, b, u, iframe, [href^=javascript])").count() == 0

    expect(check(console, HOSTILE, HOSTILE, "hostile")).to_be_visible()
    shows_it_as_text()
    for place in ("live", "review?rule_set=hostile", "knowledge?collection=hostile&claim=It costs $90"):
        console.open(place)
        shows_it_as_text()
    site.client.feedback(answer.request_id, accepted=False, comment=HOSTILE, source=HOSTILE)
    console.open(f"decision/{answer.request_id}")
    console.sees("Rejected")
    shows_it_as_text()
    # The emoji before it is one code point, and two units of a JavaScript string.
    assert {claim.quote for claim in answer.claims} & set(page.locator("mark").all_inner_texts())
    console.follow(session)
    console.sees("Timeline")
    shows_it_as_text()

    console.open("decisions?rule_set=hostile")
    shows_it_as_text()
    rows = list(csv.DictReader(console.download("Export as CSV").splitlines()))
    assert (rows[-1]["excerpt"], rows[-1]["session_id"]) == (f"'{HOSTILE}", session)
    site.client.validate("Fine;=1+1;ok", rule_set="hostile")
    assert "Fine;'=1+1;ok" in console.download("Export as CSV")


def test_the_policy_refuses_markup(console, site, eventually):
    assert "default-src 'none'; script-src 'self';" in site.http.get("/").headers["content-security-policy"]
    refusal = console.page.evaluate("() => { try { document.body.innerHTML = '<b>' } catch (e) { return e.message } }")
    assert "TrustedHTML" in refusal
    eventually(lambda: console.page.wait_for_timeout(20) or console.faults)
    assert console.faults.pop() == "require-trusted-types-for"


def test_the_queue_is_worked_from_the_keyboard(console, site, eventually):
    page, evidence = console.page, ["The mug is red. It costs $5."]
    outputs = [f"The mug 😀 is red. It costs ${price}." for price in (7, 8, 9)]
    ids = {text: site.client.validate(text, evidence=evidence, rule_set="queue").request_id for text in outputs}
    console.open("review?rule_set=queue")
    shown = page.locator(".output")

    def keys(*pressed):
        for key in pressed:
            page.keyboard.press(key)

    def given(text):
        found = site.client.get_decision(ids[text]).feedback
        return [(each.accepted, text[each.span.start : each.span.end], each.comment) for each in found]

    first = shown.inner_text()
    keys("s", "s", "c", *"rare", "Enter", "r")
    console.sees("Rejected. Labelled: 1.")
    assert given(first) == [(False, first.partition("red. ")[2], "rare")]
    keys("u")
    expect(shown).to_have_text(first)
    assert given(first) == []
    assert len(site.http.get("/v1/review?rule_set=queue").json()["items"]) == 3

    keys("x")
    expect(page.locator(".output mark")).to_have_count(0)
    shown.dblclick(position={"x": 10, "y": 15})
    expect(page.locator(".output mark")).to_have_text("The")
    page.get_by_label("Rule set").focus()
    keys("n")
    expect(shown).not_to_have_text(first)
    second = shown.inner_text()

    held = []
    page.route("**/v1/feedback", lambda route: held.append(route), times=1)
    keys("r", "n", "u")
    eventually(lambda: page.wait_for_timeout(20) or held)
    held[0].continue_()
    console.sees("The last label was taken back. Labelled: 0. Waiting in this batch: 2.")
    expect(shown).to_have_text(second)
    assert given(second) == []

    keys("a")
    console.sees("Accepted. Labelled: 1.")
    third = shown.inner_text()
    console.follow("Open the decision")
    console.sees("Particulars")
    page.go_back()
    console.sees("Labelled: 1. Waiting in this batch: 1.")
    expect(shown).to_have_text(third)
    keys("f", "r")
    console.sees("Nothing more to review here")
    assert (given(first), given(second)) == ([], [(True, "", "")])
    assert third[-3:-1] in given(third)[0][1]
    console.press("Return to those that you skipped")
    expect(shown).to_have_text(first)


def test_more_than_a_batch_is_skipped_and_paged_through(console, site):
    page = console.page
    for number in range(52):
        site.client.validate(f"Hello, guest {number}.", rule_set="long")
    console.open("review?rule_set=long")
    console.sees("Waiting in this batch: 50.")
    for _ in range(50):
        page.keyboard.press("n")
    console.sees("Waiting in this batch: 2.")

    console.open("decisions?rule_set=long")
    console.follow("Hello, guest 2.")
    console.sees("Particulars")
    page.go_back()
    expect(page.get_by_role("link", name="Hello, guest 2.")).to_be_in_viewport()
    console.follow("Older")
    expect(page.locator("tbody a")).to_have_text(["Hello, guest 1.", "Hello, guest 0."])
    expect(page.get_by_role("main")).to_be_focused()


def test_an_edit_is_tried_shadowed_and_approved(console, site):
    page, offer = console.page, "We match any price at Megastore."
    for output in (offer, "Hello."):
        site.client.validate(output, rule_set="edited")
    console.open("edit?rule_set=edited")
    editor = page.get_by_role("textbox")
    exported = editor.input_value()
    editor.fill(exported + '[[policy]]\nid = "rivals"\npatern = "Megastore"')
    console.press("Try it")
    console.sees("the nearest valid one is 'pattern'")
    editor.fill(exported + '[[policy]]\nid = "rivals"\npattern = "Megastore"\naction = "block"')
    console.press("Try it")
    console.sees("Decisions compared: 2. Stricter: 1. Softer: 0.")
    console.sees(offer)
    assert site.http.get("/v1/versions?rule_set=edited").json()["proposals"] == []

    console.press("Keep as a proposal")
    console.press("Run in shadow")
    console.sees("There is no decision to compare yet")
    assert not site.client.validate(offer, rule_set="edited").findings
    console.follow("An edit by Support lead")
    console.confirm("Approve")
    console.sees("rivals")
    assert [finding.rule_id for finding in site.client.validate(offer, rule_set="edited").findings] == ["rivals"]
    page.locator(".entries a").first.click()
    console.sees('+pattern = "Megastore"')
    assert 'id = "rivals"' in console.download("Download as TOML")


def test_documents_are_uploaded_searched_and_removed(console):
    page = console.page
    console.follow("Knowledge")
    page.get_by_label("Collection, new or existing").fill("shop")
    files = {"ferry.md": b"# Ferry\nThe crossing takes 40 minutes.", "broken.pdf": b"no PDF"}
    page.get_by_label("Files").set_input_files([{"name": n, "mimeType": "", "buffer": c} for n, c in files.items()])
    console.press("Upload")
    console.sees("Added: 1.")
    expect(page.get_by_role("alert")).to_contain_text("broken.pdf")
    page.get_by_label("Files").set_input_files({"name": "ferry.md", "mimeType": "", "buffer": b"Another ferry."})
    console.press("Upload")
    expect(page.get_by_role("alert")).to_contain_text("another document has this name")
    console.sees("retrieve from shop")
    page.get_by_role("searchbox").fill("The crossing takes two hours.")
    page.keyboard.press("Enter")
    expect(page.locator("blockquote").first).to_contain_text("The crossing takes 40 minutes.")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("")
    console.confirm("Remove")
    console.sees("It is empty.")
    console.confirm("Remove the collection")
    expect(page.get_by_role("link", name="shop")).to_have_count(0)


def test_a_key_shows_only_what_its_scopes_allow(new_console, site):
    def made(*scopes, **fields):
        order = {"name": "guest", "scopes": [f"SCOPE_{scope}" for scope in scopes]}
        return site.http.post("/v1/keys", json=order | fields).json()

    console = new_console().sign_in("密钥")
    console.sees("That key was refused")
    reader = made("REVIEW", rule_sets=["airline"])
    console.sign_in(f" {reader['secret']}\u200b", "rules")
    console.sees("no-visa-advice")
    page = console.page
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Live", "Decisions", "Rules", "Knowledge"])
    expect(page.get_by_label("Rule set").locator("option")).to_have_text(["airline"])
    expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)
    assert page.evaluate("Object.keys(localStorage)") == []
    console.open("edit")
    console.sees("Your key does not open this page")
    console.open("rules?rule_set=timid")
    console.sees("this key is pinned to airline")
    site.http.post("/v1/keys/revoke", json={"id": reader["key"]["id"]})
    console.open("decisions")
    console.sees("the key has been revoked")

    console.sign_in(made("VALIDATE")["secret"])
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Playground"])
    console.press("A sound answer")
    console.sees("Supported")
    console.press("Sign out")
    console.sees("Sign in")
    assert page.evaluate("sessionStorage.length") == 0


def test_live_follows_the_traffic_and_says_when_it_cannot(console, site):
    console.open("live?rule_set=unused")
    console.sees("No decision in this period")
    site.client.validate("It costs $9.", evidence=["It costs $5."], rule_set="unused")
    console.sees("It costs $9.")
    expect(console.page.locator(".ranking")).to_have_text("contradicted1")
    expect(console.page.locator(".notice")).to_have_count(0)
    site.client.validate("The ferry leaves at noon.", rule_set="unused")
    console.sees("Facts were not checked in 50.0% of these decisions.")
    console.page.context.set_offline(True)
    console.sees("DLOS did not answer")
    console.page.context.set_offline(False)
    console.follow("contradicted")
    console.sees("It costs $9.")
    console.open("decision/none")
    console.sees("no decision has this id")


@pytest.fixture(scope="module")
def places(site):
    """Every page, with something on it, and a word that shows when it has loaded."""
    trip = {"rule_set": "airline", "session_id": "trip"}
    site.client.run("I will email you the details by tomorrow.", prompt="Any flight to Lisbon?", **trip)
    site.client.run("No visa is needed for your journey.", new_state="paying", **trip)
    run = site.client.run("The fare is 90 euros. Bags are free.", evidence=["The fare is 60 euros. Bags are free."])
    site.client.add_documents("fares", {"fares.md": b"The fare is 60 euros."})
    export = site.http.get("/v1/versions/export?rule_set=airline").json()
    edit = {"rule_set": "airline", "toml": export["toml"].replace("block = 0.5", "block = 0.25"), "keep": True}
    proposal = site.http.post("/v1/versions/try", json=edit).json()["proposal"]["version"]
    return {
        "playground?example=returns": "mark.bad",
        "live": ".chart canvas",
        "decisions": "tbody tr",
        f"decision/{run.attempts[0].validation.request_id}": ".attempts",
        "conversation/trip": ".event:has-text('email you')",
        "review?rule_set=airline": ".output",
        "rules?rule_set=airline": ".flow text:has-text('ticketed')",
        f"proposal/{proposal}?rule_set=airline": ".diff .added",
        f"version/{export['version']}?rule_set=airline": ".tiles",
        "edit": "textarea",
        "knowledge?collection=fares&claim=The fare is 90 euros": "blockquote",
        "nowhere": ".empty",
    }


@pytest.mark.parametrize(("locale", "scheme", "width"), [("en-GB", "light", 1280), ("zh-CN", "dark", 360)])
def test_no_page_has_a_serious_axe_finding_or_scrolls_sideways(new_console, site, places, axe, locale, scheme, width):
    console = new_console(locale=locale, color_scheme=scheme, viewport={"width": width, "height": 800})
    page = console.page
    page.goto(site.url)
    console.sees("Sign in" if locale == "en-GB" else "登录")
    found = {"sign-in": axe(page)}
    console.sign_in(site.key)
    for place, mark in places.items():
        page.get_by_role("navigation").wait_for()
        console.open(place)
        if place.startswith("playground"):
            page.locator(".examples button").first.click()
        page.locator(mark).first.wait_for()
        expect(page.locator(".busy")).to_have_count(0)
        wide = "[document.documentElement, document.querySelector('main')].some(e => e.scrollWidth > e.clientWidth)"
        found[place] = axe(page) + ["it scrolls sideways"] * page.evaluate(wide)
    assert {place: faults for place, faults in found.items() if faults} == {}


def test_the_language_and_theme_are_remembered(console):
    page = console.page
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.get_by_label("Theme").select_option("dark")
    page.get_by_label("Language").select_option("zh")
    console.sees("试验场")
    page.reload()
    console.sees("试验场")
    expect(page.locator("html")).to_have_attribute("lang", "zh-CN")
    expect(page.locator("body")).not_to_have_css("background-color", light)
