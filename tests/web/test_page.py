"""The page, in a real browser."""

import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.site import until
from tests.web.served import HTML, ODD_IDS, posts

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    assert program, "these tests need Chromium on PATH: apt-get install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    """Fails the test on an error in a script, a breach of the policy, or a request to another machine."""
    faults = []
    with browser.new_context(viewport={"width": 1400, "height": 900}) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Failed to load resource" in line.text or faults.append(line.text))
        page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
        yield page
    assert faults == []


def visit(page, port, fragment=""):
    page.goto(f"http://127.0.0.1:{port}/{fragment}")


def search(page, text):
    page.get_by_role("combobox").fill(text)
    page.keyboard.press("Enter")


def test_a_search_leads_to_her_map_her_neighbours_and_why_they_are_near(served, page):
    visit(page, served.port)
    expect(page.locator("#status")).to_contain_text("live")
    expect(page.locator(".town", has_text="Shanghai")).to_be_attached()
    page.keyboard.press("/")
    page.keyboard.type("an")
    expect(page.get_by_role("option")).to_have_text(["ann6 posts"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")

    ann = served.get("user", user="ann")
    expect(page.locator("h1")).to_have_text("ann")
    expect(page.locator("section.home")).to_contain_text("Paris, FR")
    expect(page.locator("section.home")).to_contain_text(f"{ann['home']['confidence']:.0%}")
    expect(page.locator("path.hers")).to_have_count(3)
    for mark in ("path.hers", "path.theirs", "path.splits", "path.leaves", "path.shared", "#map .centre"):
        expect(page.locator(mark).first).to_be_in_viewport()
    names = page.locator(".nearest .row .id")
    assert names.all_text_contents() == [member["user"] for member in ann["lists"]["overlap"]]

    page.get_by_role("link", name="mnd", exact=True).click()
    expect(page.locator(".why")).to_contain_text("56 m apart")  # bob's places are 0.0005 degrees north
    page.locator(".nearest .row", has_text="cy").click()
    expect(page.locator("#legend")).to_contain_text("cy")
    expect(page.locator("path.legs")).to_be_in_viewport()
    page.get_by_label("Quad-tree").uncheck()
    expect(page.locator("path.splits")).to_have_count(0)
    page.locator(".why a").click()
    expect(page.locator("h1")).to_have_text("cy")

    search(page, "twin-a")
    expect(page.locator(".matches")).to_contain_text("twin-b")
    search(page, "dee")
    expect(page.locator("section.home")).to_contain_text("Lyon")
    expect(page.locator("#map .home")).to_be_in_viewport()
    search(page, "nobody")
    expect(page.get_by_role("alert")).to_contain_text("nothing is known of 'nobody'")


def test_ids_stay_text_everywhere(served, page):
    served.send("posts", *posts(f"{HTML} too", 35.7, 139.7))  # so that the newest alerts name such an id
    visit(page, served.port)
    page.get_by_role("button", name="lists").click()
    for user in ODD_IDS[::-1]:
        search(page, user)
        expect(page.locator("h1.hers bdi")).to_have_attribute("title", user)
    page.locator("path.hers").first.dispatch_event("mouseover")
    page.get_by_role("combobox").fill("<")
    for where in ("h1", ".leaflet-tooltip", "#legend", "#suggestions", "#alerts"):
        expect(page.locator(where)).to_contain_text(HTML)
    search(page, HTML + "?")
    expect(page.get_by_role("alert")).to_contain_text("<img src=x")
    assert page.locator("img").count() == 1  # the logo
    assert page.evaluate("window.ran") is None


def test_a_newcomer_appears_without_a_reload_and_vanishes_once_forgotten(served, page):
    visit(page, served.port, "#user=ann&other=newcomer")
    expect(page.locator("h1")).to_have_text("ann")
    served.send("posts", *posts("newcomer", 48.85, 2.35))
    for where in ("#alerts", ".nearest", "#legend"):
        expect(page.locator(where)).to_contain_text("newcomer")
    served.send("users", {"type": "forget", "user": "newcomer"})
    until(lambda: "newcomer" not in page.content())
    expect(page.locator("path.theirs")).to_have_count(0)


def test_places_on_both_sides_of_the_date_line_are_shown_together(served, page):
    served.send(
        "posts", *posts("fiji", -16.8, 179.99), {"user": "fiji", "lat": -16.8, "lon": -179.99, "id": 9}
    )
    visit(page, served.port, "#user=fiji&measure=overlap")
    page.get_by_role("button", name="Everywhere").click()
    expect(page.locator("path.hers")).to_have_count(4)
    for place in page.locator("path.hers").all():
        expect(place).to_be_in_viewport()
    expect(page.locator(".leaflet-control-scale-line")).to_have_text(re.compile(r"^\d+ m$"))


def test_with_a_token_and_tiles_the_page_works_and_tells_the_tile_server_no_secret(served, browser):
    asked = []

    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(f"{self.path} {self.headers}")
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as tiles:
        threading.Thread(target=tiles.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{tiles.server_port}/{{z}}/{{x}}/{{y}}.png"
        with (
            served.again(http_token="secret", http_tiles=url, http_tiles_credit="<b>Us</b>") as port,
            browser.new_context(http_credentials={"username": "me", "password": "secret"}) as context,
        ):
            visit(page := context.new_page(), port, "#user=twin-a")
            expect(page.locator(".matches")).to_contain_text("twin-b")
            expect(page.locator("#credit")).to_contain_text("<b>Us</b>")
            until(lambda: page.wait_for_timeout(20) or asked)
        tiles.shutdown()
    assert not any("twin" in request or "Authorization" in request for request in asked)
