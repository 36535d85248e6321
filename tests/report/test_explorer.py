import gc
import re
import subprocess
import sys

import httpx
import pytest
from playwright.sync_api import expect

from helpers import build_directly, topic
from patent_atlas import Atlas
from patent_atlas.catalog import STAGES
from patent_atlas.landscapes.definition import read_definition
from patent_atlas.sources.world import RISING
from patent_atlas.web.app import make_app

expect.set_options(timeout=60_000)


@pytest.fixture
def address(copy):
    run = [sys.executable, "-m", "patent_atlas", "-C", copy.root, "serve", "--port", "0"]
    with subprocess.Popen(run, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stderr.readline())[0]
        finally:
            server.kill()


def test_a_review_by_keyboard_is_saved_and_reported(copy, address, page):
    seeds = topic(copy, "F03D")[:3]
    page.goto(address)
    page.keyboard.type(f"US {int(seeds[0]):,} B2\n{seeds[1]}, {seeds[2]}\n7487066")
    page.keyboard.press("Control+Enter")
    hits = page.locator("#results li")
    expect(hits).to_have_count(30)
    expect(page.locator("#status")).to_contain_text("7487066")
    expect(hits.first.locator(".why")).to_contain_text("90000")
    good, bad = (hits.nth(place).get_attribute("data-id") for place in (0, 1))
    page.keyboard.type("ynr")
    expect(page.locator(f'#results li[data-id="{bad}"]')).to_have_count(0)

    page.fill("#name", "wind power")
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_contain_text("Saved")
    later = hits.first.get_attribute("data-id")
    hits.first.focus()
    with page.expect_response("**/api/mark"):
        page.keyboard.press("y")
    saved = read_definition(copy, "wind power")
    assert (saved.relevant, saved.irrelevant) == ([good, later], [bad])

    copy.build(2024)
    page.reload()
    page.click("#opening button")
    expect(page.locator("#mark-count")).to_contain_text("2 marked relevant, 1 not")
    assert bad not in copy.landscape("wind power")["patent_id"]

    page.click("#report")
    with page.context.expect_page() as report:
        page.click("#open-report")
    expect(report.value.locator("h1")).to_have_text("Wind power")
    expect(report.value.locator("#rows tr")).to_have_count(25)

    page.fill("#term", RISING)
    page.keyboard.press("Enter")
    expect(page.locator("#chart")).to_be_visible()
    page.fill("#term", "<b>nothing</b>")
    page.keyboard.press("Enter")
    expect(page.locator("#error")).to_contain_text("<b>nothing</b>")
    assert httpx.get(address, headers={"Host": "elsewhere.example"}, trust_env=False).status_code == 400


@pytest.mark.parametrize(
    "options",
    [
        {"json": {}, "headers": {"Origin": "http://elsewhere.example"}},
        {"json": {}, "headers": {"Origin": "http://localhost:1234"}},
        {"json": {}, "headers": {"Sec-Fetch-Site": "cross-site"}},
        {"data": "{}", "content_type": "text/plain"},
    ],
)
def test_requests_from_other_sites_are_refused(built, options):
    client = make_app(built).test_client()
    assert client.post("/api/names", json={}).json["names"] == []
    assert client.post("/api/names", **options).status_code in (403, 415)


def test_the_page_reads_no_files_and_overwrites_no_landscape(copy, tmp_path):
    client = make_app(copy).test_client()
    (tmp_path / "seeds.txt").write_text("90000005\n")
    assert "No seed" in client.post("/api/rank", json={"numbers": str(tmp_path / "seeds.txt")}).json["error"]
    assert client.get("/reports/../atlas.toml").status_code == 404
    copy.landscape("taken", "90000005")
    assert "exists" in client.post("/api/save", json={"name": "taken", "numbers": "90000006"}).json["error"]
    assert read_definition(copy, "taken").seeds == ["90000005"]


def test_finished_queries_keep_no_replaced_output_on_disk(copy):
    client = make_app(copy).test_client()
    gc.disable()
    try:
        copy.terms("emerging", end="2020")
        assert client.post("/api/save", json={"name": "wind", "numbers": "90000100"}).status_code == 200
        assert client.post("/api/report", json={"name": "wind"}).status_code == 200
        copy.forecast(RISING)
        settings = copy.root / "atlas.toml"
        settings.write_text(settings.read_text().replace("# max_words = 3", "max_words = 2"))
        build_directly(Atlas.open(copy.root), "search_index", "term_trends")
        assert client.post("/api/names", json={}).status_code == 200
        copy.store.sweep(STAGES)
    finally:
        gc.enable()
    assert len(list((copy.root / "data" / "tfidf_matrix").glob("*/*/manifest.json"))) == 1
