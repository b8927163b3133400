"""Real Chromium, before a real server with the real checkers."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.stand_in import StandIn
from dlos_sdk import Client

ROOT = Path(__file__).parents[3]
AXE = ROOT / "console/node_modules/axe-core/axe.min.js"
RULES = {
    # Too timid to flag a wrong price, until it has learned.
    "timid": "[thresholds]\nrewrite = 0.45\n[evolve]\nleast_labels = 40",
    "airline": (ROOT / "examples/airline.toml").read_text("utf-8"),
    **dict.fromkeys(("queue", "long", "edited", "hostile", "unused"), 'rewriter = "repair"'),
}

expect.set_options(timeout=60_000)


class Console:
    """One browser's tab. It notes each script error, breach of the policy, dialog and foreign request."""

    def __init__(self, page, url):
        self.page, self.url, self.faults = page, url, []
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: self.faults.append(error.message))
        page.on("dialog", lambda dialog: self.faults.append(dialog.message))
        page.on("request", lambda sent: sent.url.startswith((url, f"blob:{url}")) or self.faults.append(sent.url))
        page.expose_function("noteBreach", self.faults.append)
        page.add_init_script("addEventListener('securitypolicyviolation', e => noteBreach(e.violatedDirective))")

    def sign_in(self, key, place=""):
        self.page.goto(f"{self.url}/#/{place}")
        self.page.locator("input[name=key]").fill(key)
        self.page.keyboard.press("Enter")
        return self

    def open(self, place):
        self.page.goto(f"{self.url}/#/{place}")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def follow(self, name):
        self.page.get_by_role("link", name=name).first.click()

    def confirm(self, name):
        self.press(name)
        dialog = self.page.get_by_role("dialog")
        dialog.get_by_role("button", name=name).click()
        expect(dialog).to_have_count(0)

    def sees(self, text):
        expect(self.page.get_by_role("main")).to_contain_text(text)

    def download(self, button):
        with self.page.expect_download() as started:
            self.press(button)
        return Path(started.value.path()).read_text("utf-8-sig")


@pytest.fixture(scope="session")
def llm():
    with StandIn() as running:
        yield running


@pytest.fixture(scope="package")
def site(start_server, llm):
    config = f'access.keys = "required"\n[llm]\nmodel = "small"\nbase_url = "{llm.url}"'
    with start_server(config, default='rewriter = "repair"', **RULES) as server:
        server.key = server.run("keys", "create", "Support lead", "--scope", "admin").stdout.strip()
        server.http.headers["DLOS-Key"] = server.key
        server.client = Client(server.grpc, api_key=server.key)
        # On a busy machine, a page would be told to try again while this model loads.
        server.client.validate("早餐68元。", evidence=["早餐是68元。"], rule_set="airline", timeout=600)
        yield server


@pytest.fixture(scope="package")
def chromium(lacking):
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        lacking("Chromium is not on PATH")
    return program


# Not for the session: Playwright's event loop would keep other tests from starting theirs.
@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic", "--no-proxy-server"])


@pytest.fixture
def new_console(browser, site):
    opened = []

    def start(**options):
        opened.append(Console(browser.new_page(**{"locale": "en-GB"} | options), site.url))
        return opened[-1]

    yield start
    for each in opened:
        each.page.close()
    assert [fault for each in opened for fault in each.faults] == []


@pytest.fixture
def console(new_console, site):
    signed_in = new_console().sign_in(site.key)
    signed_in.sees("Nothing has been checked yet")
    return signed_in


@pytest.fixture(scope="session")
def axe(lacking):
    if not AXE.exists():
        lacking("axe is not installed; run `npm ci` in console/")
    source = AXE.read_text("utf-8")

    def serious(page):
        if not page.evaluate("'axe' in window"):
            page.evaluate(source)
        # Its own preloading would break the page's policy.
        found = page.evaluate("axe.run({preload: false, resultTypes: ['violations']})")["violations"]
        return [(each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")]

    return serious
