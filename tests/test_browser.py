import json
import os
import re
import shutil
from dataclasses import replace

import pytest
from behaviours import BEHAVIOURS, behaving
from conftest import CONFORMANCE_FILES, MULTILABEL, RELEASED, same, verb
from fake_server import faking
from playwright.sync_api import Error, expect, sync_playwright
from servers import EASY, HARD, TEXTS, TOKEN, serving

from keras_skim import Cascade, Result
from keras_skim.runtime.explanation import explain

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
LOAD = """async (options) => {
  const { Cascade } = await import("/demo/keras_skim.js");
  const wasm = "/demo/litert/core/wasm";
  window.cascade = await Cascade.load({ wasm, server: origin, ...options });
}"""

expect.set_options(timeout=30_000)

# CI sets the variable, so that a missing browser fails these tests there.
pytestmark = pytest.mark.skipif(
    not (os.environ.get("REQUIRE_BROWSER") or (CHROMIUM and shutil.which("npm"))),
    reason="needs Chromium and npm",
)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        arguments = ["--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=arguments)


@pytest.fixture(scope="module")
def server():
    with serving("--demo") as served:
        yield served


@pytest.fixture
def page(browser):
    """A phone's page, which records its `requests`."""
    page = browser.new_page(viewport={"width": 360, "height": 740}, is_mobile=True)
    page.requests, errors = [], []
    page.on("request", lambda request: page.requests.append(request))
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert errors == []


def visit(page, served):
    page.goto(served.url)
    page.wait_for_selector("#text")
    assert all(request.url.startswith(served.url) for request in page.requests)
    page.requests.clear()


def ask(page, text):
    page.evaluate("document.querySelector('#latest article')?.classList.add('old')")
    page.fill("#text", text)
    page.click("#classify")
    return page.locator("#latest article:not(.old)").get_attribute("data-source")


@pytest.mark.parametrize(("folder", "file"), CONFORMANCE_FILES.items())
def test_the_browser_passes_the_conformance_cases(page, server, folder, file):
    page.route("**/other.tflite", lambda route: route.fulfill(path=folder / "skim.tflite"))
    visit(page, server)
    page.evaluate(LOAD, {"model": "/other.tflite"})
    script = "(file) => Promise.all(JSON.parse(file).cases.map(({text}) => cascade.skim(text)))"
    conformance = json.loads(file.read_text())
    for case, out in zip(
        conformance["cases"], page.evaluate(script, file.read_text()), strict=True
    ):
        for name in ("label", "labels", "escalate"):
            assert out[name] == case[name], case["name"]
        for name in ("scores", "gate", "familiarity"):
            assert out[name] == pytest.approx(case[name], abs=conformance["tolerance"]), case[
                "name"
            ]


def test_the_page_shows_several_labels_none_and_the_unknown_one(page):
    texts = ["I was charged twice, and the app is slow.", "Hello, I have a question.", "qzxv wkjq"]
    with serving("--demo", model=MULTILABEL) as served:
        visit(page, served)
        expect(page.locator("#threshold")).to_have_value("0.5")
        for position, use in (("1", "skim"), ("0", "reader")):
            page.fill("#threshold", position)
            results = Cascade.load(MULTILABEL).predict(texts, use, scores=True)
            assert [len(result.labels) for result in results] == [2, 0, 1]
            for text, result in zip(texts, results, strict=True):
                assert ask(page, text) == use
                expect(page.locator("#latest .label")).to_have_text(result.labels or ["No label"])
                if len(result.labels) > 1:
                    shares = (result.scores[label] for label in result.labels)
                    own = [f"{'over 99%' if s > 0.99 else format(s, '.0%')} sure" for s in shares]
                    expect(page.locator("#latest .confidence")).to_have_text(own)
        expect(page.locator("#latest .confidence")).to_have_text("unfamiliar text")


def test_the_page_marks_the_words_that_explain_does(page, server, released):
    visit(page, server)
    ask(page, text := "A lovely cast in a dull, witless mess.")
    weights = {word.word.lower(): word.weight for word in explain(released.skim, text).words}
    for side, sign in (("toward", 1), ("against", -1)):
        marked = [*map(str.lower, page.locator(f"#latest .text mark.{side}").all_inner_texts())]
        assert max(weights, key=lambda word: sign * weights[word]) in marked
        assert all(sign * weights[word] > 0 for word in marked)


def test_a_refused_text_gets_its_own_card_and_is_counted(page, server):
    visit(page, server)
    ask(page, EASY)
    page.route("**/v1/read", lambda route: route.fulfill(status=409))
    assert ask(page, HARD) == "fallback"
    expect(page.locator("#share")).to_have_text("50% (1 of 2)")
    ask(page, EASY)
    expect(page.locator("#notice")).to_contain_text("other labels")


def test_a_long_text_is_shown_whole_with_the_word_that_decided_it(page, server):
    visit(page, server)
    ask(page, text := " ".join(f"q{number}z" for number in range(150)) + " witless")
    expect(page.locator("#latest .text")).to_have_text(text)
    expect(page.locator("#latest .text mark").last).to_have_text("witless")
    ask(page, "a film " * 3000)
    expect(page.locator("#latest .unread")).to_contain_text("only the first 20,000 characters")


def test_the_page_shows_that_it_is_waiting_and_sends_a_text_once(page, server):
    visit(page, server)
    page.route("**/v1/read", lambda route: None)  # No answer comes, until the deadline.
    page.fill("#text", HARD)
    page.evaluate("for (const _ of [1, 2]) document.querySelector('#ask').requestSubmit()")
    expect(page.locator("#classify")).to_contain_text("Waiting")
    expect(page.locator("#share")).to_have_text("0% (0 of 1)")
    page.unroute("**/v1/read")
    page.fill("#text", EASY)
    page.dblclick("#classify", delay=100)  # The first answer comes before the second click.
    expect(page.locator("#classify")).to_have_text("Classify")
    expect(page.locator("#share")).to_have_text("50% (1 of 2)")
    assert len(page.requests) == 1


def test_the_page_asks_again_straight_after_an_outage(page, server):
    visit(page, server)
    page.route("**/v1/read", lambda route: route.abort())
    assert [ask(page, HARD) for _ in range(4)] == ["fallback"] * 4
    expect(page.locator("#notice")).to_contain_text("The server could not be reached.")
    page.unroute("**/v1/read")
    assert (ask(page, HARD), len(page.requests)) == ("reader", 5)
    expect(page.locator("#notice")).to_be_empty()


def test_no_text_is_kept_before_the_page_has_warned_of_it(page, tmp_path):
    with serving("--demo", "--capture", tmp_path) as served:
        # To the page, a failure here is the same as a server that restarts with --capture.
        page.route("**/v1/model", lambda route: route.fulfill(status=500, body="<html>"))
        visit(page, served)
        page.fill("#threshold", "0")
        expect(page.locator("#capture")).to_be_hidden()
        ask(page, "before the warning")
        expect(page.locator("#capture")).to_be_visible()
        ask(page, "after the warning")
        page.unroute("**/v1/model")
        visit(page, served)
        expect(page.locator("#capture")).to_be_visible()
    kept = "".join(path.read_text() for path in tmp_path.iterdir())
    assert ("before" in kept, "after" in kept) == (False, True)


@pytest.mark.parametrize("file", ["skim.tflite", "*.wasm", "keras_skim.js"])
def test_a_failed_download_is_told_in_plain_words(page, server, file):
    page.route(f"**/{file}", lambda route: route.abort())
    page.goto(server.url)
    expect(page.locator("#notice")).to_have_text(re.compile("^Could not .* Reload to try again.$"))


def test_a_long_label_wraps_between_its_words(page, server):
    visit(page, server)
    script = """async (label) => {
      const { card } = await import("/demo/card.js");
      const result = { labels: [label], confidence: 0.5, familiarity: 1, gate: 0, source: "skim" };
      latest.append(card("", result, { milliseconds: 0, explained: label, words: [] }));
      const words = [...document.querySelector(".label").childNodes].filter((node) => node.data);
      return words.map((word) => {
        const range = new Range();
        range.selectNode(word);
        return [...range.getClientRects()].map(({ top }) => top);
      });
    }"""
    tops = page.evaluate(script, "balance_not_updated_after_cheque_or_cash_deposit")
    assert [len(own) for own in tops] == [1] * 8  # Each word is on one line.
    assert tops[0] < tops[-1]


def test_the_module_answers_as_the_python_cascade(page, server, released):
    visit(page, server)
    page.evaluate(LOAD, {"deadline": 60_000})
    results = page.evaluate("(texts) => Promise.all(texts.map(t => cascade.classify(t)))", TEXTS)
    assert same([Result(**result) for result in results], released.predict(TEXTS))
    sent = [r.post_data_json["texts"][0] for r in page.requests if r.method == "POST"]
    assert sorted(sent) == sorted(
        t for t, r in zip(TEXTS, results, strict=True) if r["source"] == "reader"
    )


def test_an_easy_text_makes_no_request_and_the_page_carries_on_without_its_server(page, released):
    with serving("--demo") as served:
        visit(page, served)
        assert (ask(page, EASY), page.requests) == ("skim", [])
        assert ask(page, HARD) == "reader"
        (answer,) = released.predict([HARD])
        expect(page.locator("#latest .label")).to_have_text(answer.label)
        expect(page.locator("#latest .confidence")).to_contain_text(f"{answer.confidence:.0%}")
        expect(page.locator("#share")).to_have_text("50% (1 of 2)")
        served.stop()
        assert [ask(page, HARD), ask(page, EASY)] == ["fallback", "skim"]


def test_the_slider_moves_the_threshold(page, server, released):
    visit(page, server)
    page.fill("#threshold", "1")
    assert (ask(page, HARD), page.requests) == ("skim", [])
    page.fill("#threshold", "0")
    assert ask(page, EASY) == "reader"
    page.fill("#threshold", "0.25")
    expect(page.locator("#threshold-value")).to_have_text(f"{released.info.threshold / 2:.2f}")
    page.click("#reset")
    assert [ask(page, EASY), ask(page, HARD)] == ["skim", "reader"]


def test_markup_stays_text_and_the_page_fits_a_phone(page, server):
    visit(page, server)
    text = "<img src=x onerror=alert(1)>" + "w" * 200
    ask(page, text)
    expect(page.locator("#latest .text")).to_have_text(text)
    assert page.evaluate("[document.images.length, document.body.scrollWidth <= 360]") == [0, True]


def test_the_page_asks_for_the_token_and_never_holds_it_for_a_stranger(page):
    with serving("--demo", token=TOKEN) as served:
        assert TOKEN not in page.goto(served.url).text()
        for wrong, cause in [("wrong", "refused the token"), ("“pasted”", "only ASCII letters")]:
            page.fill("#token", wrong)
            page.press("#token", "Enter")
            expect(page.locator("#notice")).to_contain_text(cause)
        page.fill("#token", TOKEN)
        page.press("#token", "Enter")
        assert ask(page, HARD) == "reader"


def test_each_behaviour_of_a_server_has_its_outcome(browser, server, released):
    script = """async (text) => {
      const outcomes = [];
      while (outcomes.length < 3) {
        outcomes.push(await cascade.classify(text).then(r => [r, false], e => [e.fallback, true]));
      }
      cascade.delete();
      return [outcomes, cascade.stale, cascade.failure?.message ?? null];
    }"""
    (skimmed,) = released.predict([HARD], "skim")
    with browser.new_page(bypass_csp=True) as page:
        page.goto(server.url)
        for behaviour in BEHAVIOURS:
            name, refused = behaviour["name"], behaviour.get("refused", False)
            with faking(behaving(behaviour)) as fake:
                deadline = 500 if "fault" in behaviour else 30_000
                page.evaluate(
                    LOAD, {"model": "/v1/skim.tflite", "server": fake.url, "deadline": deadline}
                )
                outcomes, stale, failure = page.evaluate(script, HARD)
                assert len(fake.calls) == (1 if behaviour.get("pauses") else 3), name
            expected = replace(skimmed, **behaviour.get("result", {"source": "fallback"}))
            assert same([Result(**result) for result, _ in outcomes], [expected] * 3), name
            assert [thrown for _, thrown in outcomes] == [refused] * 3, name
            assert stale == behaviour.get("stale", False), name
            assert bool(failure) == (not refused and "result" not in behaviour), name


def test_an_address_that_is_not_whole_is_refused_before_any_text_is_sent(page, server):
    visit(page, server)
    for address in ("reader", "/", "//localhost", "localhost:8000", "http://me:secret@localhost"):
        with pytest.raises(Error, match="must look like"):
            page.evaluate(LOAD, {"model": "/v1/skim.tflite", "server": address})
    assert not [request for request in page.requests if "/v1/" in request.url]


def test_another_site_can_use_the_module_once_it_is_allowed(browser, server):
    # Without its own policy, which forbids other sites, the demo page stands for a user's.
    with (
        browser.new_page(bypass_csp=True) as page,
        serving("--allow-origin", server.url, token=TOKEN) as other,
    ):
        page.goto(server.url)
        page.evaluate(LOAD, {"server": other.url, "token": TOKEN})
        assert page.evaluate("(text) => cascade.classify(text)", HARD)["source"] == "reader"


def test_without_npm_the_demo_says_what_it_needs(tmp_path):
    environment = {**os.environ, "PATH": "", "KERAS_SKIM_CACHE": str(tmp_path)}
    done = verb("serve", RELEASED, "--demo", env=environment, timeout=60)
    assert (done.returncode, "Install Node.js" in done.stderr) == (2, True)
