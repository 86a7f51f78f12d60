"""What a reader does with a page."""

import json

PHONE = {"width": 360, "height": 740}
DESKTOP = {"width": 1280, "height": 800}
OVERFLOWS = "document.documentElement.scrollWidth > document.documentElement.clientWidth"


def names_on_map(page):
    """The lists shorten them."""
    return json.loads(page.locator("#pair-data").text_content())["names"]


def chosen(page):
    return [names_on_map(page)[int(page.locator(axis).input_value())] for axis in ("#down", "#across")]


def measures(page):
    return dict(zip(*(page.locator(f"#measures {t}").all_text_contents() for t in ("dt", "dd")), strict=True))


def choose(page, down, across):
    for axis, name in {"#down": down, "#across": across}.items():
        page.locator(axis).select_option(value=str(names_on_map(page).index(name)))


def copied(page, button, use=lambda control: control.click(), form="text/plain"):
    page.evaluate(
        f"addEventListener('copy', (event) => (window.copied = event.clipboardData.getData('{form}')))"
    )
    use(page.get_by_role("button", name=button).first)
    return page.evaluate("window.copied")
