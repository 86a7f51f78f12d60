"""What a reader does with a page."""

PHONE = {"width": 360, "height": 740}
DESKTOP = {"width": 1280, "height": 800}
OVERFLOWS = "document.documentElement.scrollWidth > document.documentElement.clientWidth"


def chosen(page):
    return [page.locator(f"#{axis} option:checked").text_content() for axis in ("down", "across")]


def measures(page):
    return dict(zip(*(page.locator(f"#measures {t}").all_text_contents() for t in ("dt", "dd")), strict=True))


def choose(page, down, across):
    page.locator("#down").select_option(label=down)
    page.locator("#across").select_option(label=across)


def copied(page, button, use=lambda control: control.click(), form="text/plain"):
    page.evaluate(
        f"addEventListener('copy', (event) => (window.copied = event.clipboardData.getData('{form}')))"
    )
    use(page.get_by_role("button", name=button).first)
    return page.evaluate("window.copied")
