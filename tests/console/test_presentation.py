"""The keyboard, the themes, and screens of any width.

With $CALVE_SCREENSHOTS naming a folder, this leaves pictures of every page there.
"""

import os
from pathlib import Path

from playwright.sync_api import expect

from support.browser import MARKUP, NARROW, WIDE
from support.channels import event
from support.pipelines import Feed
from support.server import KEY_ID, SECRET, unique

UNNAMED_CONTROLS = """() =>
    [...document.querySelectorAll("a[href], button, input, select, textarea")]
    .filter(e => !(e.ariaLabel || e.labels?.length || e.matches("a, button") && e.textContent))
    .map(e => e.outerHTML)"""


def test_the_keyboard_alone_makes_a_pipeline(server, tab):
    console = tab.open(server.url)
    keyboard, name = console.page.keyboard, unique()

    def tab_to(target):
        expect(target).to_be_visible()
        for _ in range(30):
            keyboard.press("Tab")
            if target.evaluate("e => e === document.activeElement"):
                assert target.evaluate("e => getComputedStyle(e).outlineStyle") == "solid"
                return
        raise AssertionError(f"Tab never reaches {target}")

    expect(console.field("Access key ID")).to_be_focused()
    keyboard.insert_text(KEY_ID)
    tab_to(console.field("Secret access key"))
    keyboard.insert_text(SECRET)
    keyboard.press("Enter")
    for target in (console.link("New pipeline"), console.button("Use an example")):
        tab_to(target)
        keyboard.press("Enter")
    tab_to(console.field("Name"))
    keyboard.insert_text(name)
    keyboard.press("Enter")
    for target in (console.link("Open the table"), console.link("Schema")):
        tab_to(target)
        keyboard.press("Enter")
    assert ["user.town", "string", ""] in console.cells("Columns")
    expect(console.link("Schema")).to_be_focused()


def test_the_theme_follows_the_system_unless_one_is_chosen(server, tab):
    tab.page.emulate_media(color_scheme="dark")
    console = tab.open(server.url).sign_in()
    body = console.page.locator("body")
    expect(body).to_have_css("background-color", "rgb(14, 20, 26)")
    console.page.locator("summary").click()
    console.field("Theme").select_option("Light")
    console.page.reload()
    expect(body).to_have_css("background-color", "rgb(245, 247, 249)")


def photograph(console, name, folder):
    for width, size in {"wide": WIDE, "narrow": NARROW}.items():
        console.page.set_viewport_size(size)
        for theme in ("light", "dark"):
            console.page.emulate_media(color_scheme=theme)
            console.page.screenshot(
                path=Path(folder, f"{name}-{width}-{theme}.png"), full_page=True
            )


def test_every_page_fits_a_narrow_screen_and_names_its_controls(server, tab):
    feed = Feed(server, unique("a_pipeline_with_quite_a_long_name_"), partition="hour(at)")
    for batch in range(3):
        feed.put(*(event(n, note=unique(MARKUP), user={"id": n}) for n in range(30**batch)))
    feed.put(event(1, user={"id": "seven"}), {"id": 2, "note": "x" * 300}, b"{oops")
    tab.page.set_viewport_size(NARROW)
    console = tab.open(server.url)

    def inspect(name):
        console.settle()
        assert console.page.evaluate("document.documentElement.scrollWidth") <= NARROW["width"], (
            name
        )
        assert console.page.evaluate(UNNAMED_CONTROLS) == [], name
        if folder := os.environ.get("CALVE_SCREENSHOTS"):
            photograph(console, name, folder)

    expect(console.button("Sign in")).to_be_visible()
    inspect("sign-in")
    console.sign_in()
    pages = {name: f"/{name}" for name in ("streams", "tables", "rejected", "cost")}
    pages |= {"overview": "/", "letters": f"/rejected/{feed.name}"}
    pages |= {f"stream-{tab}": f"/streams/{feed.name}/{tab}" for tab in ("records", "connect")}
    for tab in ("rows", "schema", "history", "health", "connect"):
        pages[f"table-{tab}"] = f"{feed.table_path}/{tab}"
    for name, address in pages.items():
        console.go(address)
        inspect(name)

    console.link("Query").click()
    console.button("Run").click()
    console.cells("Results")
    inspect("sql")
    console.go("/start")
    console.button("Use an example").click()
    console.cells("Columns")
    inspect("start")
    console.field("Name").fill(unique())
    console.button("Create the pipeline").click()
    console.says("is ready")
    inspect("ready")


def test_a_live_line_has_the_true_rate_across_the_end_of_a_minute(console):
    """Forty records arrive each second, and the page polls every two."""
    points = console.page.evaluate("""async () => {
        const trace = new (await import("/_calve/console/lib/trace.js")).Trace();
        for (let second = 1230; second < 1290; second += 2) {
            const startMs = (Math.floor(second / 60) - 2) * 60e3;
            const at = { nowMs: second * 1e3, window: { startMs, periodMs: 60e3 } };
            trace.addCounts(at, [2400, 2400, 40 * (second % 60)]);
        }
        return trace.points(true);
    }""")
    assert len(points) > 25
    assert {round(point["value"], 3) for point in points} == {40}
