"""The page in real Chromium. Any script error, or request to another site, fails a test."""

import random
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from streamd import simulate
from streamd.config.settings import Settings
from streamd.errors import UserError
from streamd.events import Events, Rejection
from streamd.export.page import save_html
from streamd.replay import replay
from streamd.snapshot import Board
from tests.export.boards import MARKUP, START, alert, hostile_snapshot, serve, snapshot_of
from tests.servers import wait_for
from tests.servers.browser import chromium

CHAIN = [("db", "api"), ("api", "web"), ("web", "cdn"), ("cache", "api"), ("api", "queue")]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport={"width": 1400, "height": 850})
    page, errors, requests = context.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    context.close()
    assert errors == []
    assert all(url.startswith(("http://127.0.0.1:", "file:")) for url in requests)


def drawn(page):
    """Each drawn stream's box, in pixels from the graph's corner."""
    return dict(
        page.evaluate(
            """document.getElementById("graph")._cyreg.cy.nodes().map((node) =>
               [node.data("name"), node.renderedBoundingBox({includeUnderlays: false})])"""
        )
    )


def wait_until_drawn(page, condition):
    return wait_for(lambda: condition(boxes := drawn(page)) and boxes, what="the drawing")


def centre(box):
    return {"x": (box["x1"] + box["x2"]) / 2, "y": (box["y1"] + box["y2"]) / 2}


def overlapping(boxes):
    def meet(a, b):
        return a["x1"] < b["x2"] and b["x1"] < a["x2"] and a["y1"] < b["y2"] and b["y1"] < a["y2"]

    return [(a, b) for a in boxes for b in boxes if a < b and meet(boxes[a], boxes[b])]


def tab(page, name):
    page.locator("#tabs").get_by_text(name).click()
    expect(page.locator("#tabs [aria-current]")).to_contain_text(name)


def test_from_the_graph_to_an_edge_its_reverse_and_its_suspects(page):
    with serve(snapshot_of(CHAIN)) as served:
        page.goto(served.url)
        boxes = wait_until_drawn(page, lambda boxes: len(boxes) == 6)
        assert any(
            all(boxes[a][f"{axis}2"] < boxes[b][f"{axis}1"] for a, b in CHAIN) for axis in "xy"
        )
        page.locator("#graph").click(position=centre(boxes["api"]))
        expect(page.locator("#panel h2")).to_have_text("api")
        page.locator("#panel").get_by_role("link", name="db", exact=True).click()
        expect(page.locator(".facts")).to_contain_text("Lag20 sStrength0.50")
        expect(page.locator(".facts")).to_contain_text("1e-9")
        expect(page.locator("#panel")).to_contain_text("predicts api")

        chart = page.locator(".chart .u-over")
        chart.drag_to(
            chart, source_position={"x": 200, "y": 50}, target_position={"x": 300, "y": 50}
        )
        expect(page.locator("#tabs [aria-current]")).to_have_text("Suspects")
        expect(page.get_by_label("Until")).not_to_have_value("")
        page.get_by_label("From (UTC)").fill("2026-01-01T00:40")
        with page.expect_response(f"**/suspects?since={START + 2400:.0f}&*") as ranking:
            page.get_by_role("button", name="Rank").click()
        assert ranking.value.ok

        tab(page, "Edges")
        page.get_by_label("Source").fill("web")
        page.get_by_label("Target").fill("db")
        page.get_by_role("button", name="Explain").click()
        expect(page.locator("#panel")).to_contain_text("web says about db is explained by api")


@pytest.mark.parametrize("saved", [False, True], ids=["live", "saved"])
def test_markup_in_names_is_shown_as_text(page, tmp_path, saved):
    snapshot = hostile_snapshot()
    save_html(snapshot, tmp_path / "page.html")
    panel = page.locator("#panel")
    with serve(snapshot) as served:
        page.goto((tmp_path / "page.html").as_uri() if saved else served.url)
        boxes = wait_until_drawn(page, bool)
        assert {MARKUP, "__proto__", "a.b", "a_b", "two\nlines", "lone\ufffdd800"} < set(boxes)
        for name in ("Alerts", "Status", "Edges"):
            tab(page, name)
            expect(panel).to_contain_text(MARKUP)
            assert page.locator("img").count() == 0
        panel.get_by_role("link", name=f"{MARKUP} →").click()
        expect(panel).to_contain_text(f"the past of {MARKUP}")
        expect(page.locator(".chart canvas")).to_be_visible()
        panel.get_by_text("the other way round").click()
        expect(panel).to_contain_text(f"about {MARKUP} is explained by")
        tab(page, "Suspects")
        expect(panel).not_to_contain_text("Working")
        expect(panel).not_to_contain_text("was not saved")
    assert page.locator("img").count() == 0
    assert page.evaluate("window.ran") is None


def test_streams_stay_in_place_while_the_network_changes(page):
    def places():
        return page.evaluate(
            """document.getElementById("graph")._cyreg.cy.nodes().map((node) =>
               [node.data("name"), node.position()])"""
        )

    with serve(snapshot_of(CHAIN)) as served:
        page.goto(served.url)
        wait_until_drawn(page, bool)
        before = places()
        changed = [*CHAIN, ("db", "cdn"), ("api", "mail")]
        served.board = Board({"": snapshot_of(changed, [alert("api", "mail")])})
        boxes = wait_until_drawn(page, lambda boxes: "mail" in boxes)
        assert places()[:6] == before
        assert overlapping(boxes) == []
        expect(page).to_have_title("(1) streamd")
    expect(page.locator("#banner")).to_contain_text("streamd does not answer")


def test_500_streams_stay_readable(page):
    rng = random.Random(1)
    names = [f"service-{number:03}.latency" for number in range(500)]
    pairs = list({(names[rng.randrange(i)], names[i]): 0 for i in [*range(1, 500)] * 2})
    rng.shuffle(pairs)
    with serve(snapshot_of(pairs)) as served:
        page.goto(served.url)
        expect(page.locator("#scope")).to_contain_text(f"40 strongest of {len(pairs)}")
        boxes = drawn(page)
        assert overlapping(boxes) == []
        assert min(box["h"] for box in boxes.values()) > 16

        page.get_by_label("Find a stream").fill("e-123")
        page.keyboard.press("Enter")
        expect(page.locator("#scope")).to_contain_text("Around service-123")
        near = {name for pair in pairs if names[123] in pair for name in pair}
        assert set(drawn(page)) == near
        page.get_by_label("Size of the neighbourhood").select_option("2")
        assert set(drawn(page)) > near


def test_an_empty_graph_is_explained(page):
    unrelated = snapshot_of([], others=["a", "b"])
    refused = replace(unrelated, accepted=0, rejected={"bad_time": Rejection(9, "likely in ms")})
    with serve(Board({"east": refused, "west": unrelated})) as served:
        page.goto(served.url)
        expect(page.locator("#empty")).to_contain_text(
            "9 events rejected as bad time: likely in ms"
        )
        page.get_by_role("combobox", name="Network", exact=True).select_option("west")
        expect(page.locator("#empty")).to_contain_text("No edges")
        served.board = Board({"east": refused})
        expect(page.locator("#banner")).to_contain_text("no network named 'west'")
        page.get_by_role("combobox", name="Network", exact=True).select_option("east")
        expect(page.locator("#banner")).to_be_hidden()


def test_a_browser_can_give_the_token_as_a_password(browser):
    login = {"username": "", "password": "sesame"}
    with (
        serve(snapshot_of(), token="sesame") as served,
        browser.new_page(http_credentials=login) as page,
    ):
        page.goto(served.url)
        expect(page.locator("#summary")).to_contain_text("2 edges")


def test_a_page_that_cannot_be_saved_names_the_file(tmp_path):
    with pytest.raises(UserError, match="missing"):
        save_html(snapshot_of(), tmp_path / "missing" / "page.html")


def test_a_stream_for_every_request_stays_within_the_limit_and_is_shown(page):
    rows = [(START + second, f"GET /orders/{second}", 1.0) for second in range(200)]
    settings = Settings(limits={"streams": 20})
    with serve(replay([Events.from_rows(rows)], 10.0, settings).snapshot()) as served:
        scrape = served.client.get("/metrics").text
        assert 'streamd_events_total{outcome="too_many_streams"} 180.0' in scrape
        page.goto(served.url)
        expect(page.locator("#summary")).to_contain_text("20 streams")
        expect(page.locator("#empty")).to_contain_text("180 events rejected as too many streams")


def test_real_incidents_and_suspects_are_shown(page, tmp_path):
    storms = simulate.alarms(0, streams=5, entities=4, days=20, daily=3)
    save_html(replay([storms.events], 1.0).snapshot(), tmp_path / "storms.html")
    page.goto(f"{(tmp_path / 'storms.html').as_uri()}#tab=incidents")
    expect(page.locator(".card").first).to_contain_text("Probable root")

    fault = simulate.Fault("db.cpu_percent", tick=1100, ticks=100)
    shop = simulate.service(0, ticks=1200, changes=(), faults=[fault])
    save_html(replay([shop.events], shop.tick_seconds).snapshot(), tmp_path / "shop.html")
    page.goto(f"{(tmp_path / 'shop.html').as_uri()}#tab=suspects")
    expect(page.locator(".card").first).to_contain_text("1. db.cpu_percent")
