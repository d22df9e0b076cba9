"""The HTML reports, in headless Chromium."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support.small_step import HOSTILE, write_many_ranks, write_step

DEMO = Path(__file__).resolve().parents[3] / "examples/demo"
GUTTER = 208


@pytest.fixture(scope="module")
def browser():
    """The system's Chromium, or else the one that `playwright install` provides."""
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or playwright.chromium.executable_path
        if not os.path.exists(path):
            pytest.skip("Chromium is not installed")
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_report(browser, tmp_path):
    """Fails the test on any console message, script error or request for another resource."""
    context = browser.new_context(viewport={"width": 1280, "height": 1000}, offline=True)
    problems = []

    def open_file(name, scheme="light"):
        address = (tmp_path / name).as_uri()
        page = context.new_page()
        page.emulate_media(color_scheme=scheme)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.url == address or problems.append(request.url))
        page.goto(address)
        assert page.locator("body").get_attribute("data-ready"), problems
        return page

    yield open_file
    context.close()
    assert problems == []


def point_at(page, share, y):
    """Moves the pointer to a share of the timeline's width."""
    box = page.locator("#timeline-canvas").bounding_box()
    page.mouse.move(box["x"] + GUTTER + share * (box["width"] - GUTTER), box["y"] + y)


def picture(page):
    return page.evaluate("""new Promise((done) => requestAnimationFrame(
        () => done(document.getElementById("timeline-canvas").toDataURL())))""")


def test_zooms_pans_hovers_and_searches(rankcast, tmp_path, open_report):
    rankcast(*write_step(tmp_path), "--report", "r.html")
    page = open_report("r.html")
    expect(page.locator(".tile strong").first).to_have_text("6.2 µs")
    shown = page.locator("#range")
    expect(shown).to_have_text("0.00 µs to 6.20 µs")

    point_at(page, 0.3, y=85)
    expect(page.locator("#tooltip")).to_be_hidden()
    point_at(page, 0.1, y=85)
    expect(page.locator("#tooltip")).to_contain_text("forward")
    expect(page.locator("#tooltip")).to_contain_text("Duration1 µs")

    page.get_by_label("Zoom in").click()
    expect(shown).to_have_text("1.55 µs to 4.65 µs")
    point_at(page, 0.5, y=85)
    page.mouse.down()
    point_at(page, 0.0, y=85)
    page.mouse.up()
    expect(shown).to_have_text("3.10 µs to 6.20 µs")
    point_at(page, 0.5, y=85)
    page.mouse.wheel(0, -300)
    expect(shown).to_have_text("4.08 µs to 5.22 µs")
    page.keyboard.press("0")
    expect(shown).to_have_text("0.00 µs to 6.20 µs")

    page.mouse.move(0, 0)
    plain = picture(page)
    page.fill("#search", "FORW")
    expect(page.locator("#matches")).to_have_text("2 matches, 4 µs")
    assert picture(page) != plain
    page.keyboard.press("Enter")
    expect(page.locator("#matches")).to_have_text("1 of 2 matches")
    expect(shown).to_have_text("0.00 µs to 4.00 µs")


def test_a_name_that_is_markup_shows_as_text(rankcast, tmp_path, open_report):
    rankcast(*write_step(tmp_path), "--report", "r.html")
    page = open_report("r.html")
    expect(page.locator("h1")).to_have_text(HOSTILE)
    point_at(page, 0.98, y=36)
    expect(page.locator("#tooltip strong")).to_have_text(HOSTILE)
    assert page.locator("img").count() == 0


def test_follows_the_theme_and_switches_it(rankcast, tmp_path, open_report):
    rankcast(*write_step(tmp_path), "--report", "r.html")
    page = open_report("r.html", "dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 18, 24)")
    dark = picture(page)
    page.click("#theme")
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")
    assert picture(page) != dark


def test_groups_like_ranks_and_says_so(rankcast, tmp_path, open_report):
    rankcast(*write_many_ranks(tmp_path), "--report", "r.html")
    page = open_report("r.html")
    assert page.evaluate("DATA.groups.map((group) => group.members)") == ["0-4, 6-63", "5"]
    for note in ("2 groups of like ranks", "Plan steps are left out", "32 busiest"):
        expect(page.locator("main")).to_contain_text(note)
    page.get_by_role("button", name="By communicator").click()
    expect(page.locator("#collectives tbody tr")).to_have_count(1)


def test_bench_draws_a_line_for_each_plan(rankcast, open_report):
    algorithms = ["--algorithm", "ring", "--algorithm", "direct"]
    sizes = ["-b", "1K", "-e", "1M", "--cluster", "switch:4"]
    rankcast("bench", "all_reduce", *algorithms, *sizes, "--report", "b.html")
    page = open_report("b.html")
    expect(page.locator("#plot .series")).to_have_count(2)
    page.get_by_role("button", name="Time", exact=True).click()
    page.locator("#plot").hover()
    expect(page.locator("#tooltip")).to_contain_text("direct")


def test_the_demo_reports_its_step_and_draws_its_plan(rankcast, tmp_path, open_report):
    environment = {**os.environ, "RANKCAST_BIN": str(rankcast.path)}
    subprocess.run([DEMO / "run", tmp_path], env=environment, check=True, capture_output=True)
    expect(open_report("report.html").locator("#collectives")).to_contain_text("pairs-first")

    page = open_report("plan.html")
    # Each of four ranks has seven steps, four of which send, and two dependencies.
    expect(page.locator(".step")).to_have_count(28)
    expect(page.locator(".arrow:not(.signal)")).to_have_count(16)
    expect(page.locator(".arrow.signal")).to_have_count(8)
    page.locator(".step").first.hover()
    expect(page.locator("#tooltip")).to_contain_text("input[2..3]")


def test_a_step_opens_with_its_days_parts_memory_and_advice(rankcast, open_report):
    rankcast("gen", "transformer", "--model", "llama3-8b", "--pp", 4, "-o", "w.json")
    result = rankcast.json("run", "w.json", "--advise", "--tokens", "1B", "--report", "r.html")
    page = open_report("r.html")
    expect(page.locator(".tile").nth(2)).to_contain_text(f"{result['training']['days']:.3g}")
    headings = ["Where the step goes", "Memory of the fullest GPU", "What would help"]
    assert page.locator("h2").all_inner_texts()[:3] == headings
    expect(page.locator(".stack").first.locator("div")).to_have_count(len(result["breakdown"]))
    expect(page.locator("table").first).to_contain_text(result["advice"][0]["change"])


def test_a_search_plots_each_simulated_layout(rankcast, open_report):
    job = ["--model", "llama3-8b", "--gpus", 8, "--global-batch", 8, "--top", 2]
    found = rankcast.json("search", *job, "--report", "r.html")
    page = open_report("r.html")
    expect(page.locator("#plot .dot")).to_have_count(2 + len(found["others"]))
    expect(page.locator("#layouts .stack")).to_have_count(2)
    expect(page.locator("code").first).to_have_text(" ".join(found["rows"][0]["flags"]))
