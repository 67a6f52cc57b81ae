import pytest

from tests.support import npm_file
from tests.web.driving import chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    """It fails the test if a script crashes, or if the page breaks its own policy or reaches beyond loopback."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        opened = context.new_page()
        opened.on("pageerror", faults.append)
        opened.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        opened.on(
            "request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "file:")) or faults.append(sent.url)
        )
        yield opened
    assert not faults


@pytest.fixture(scope="session")
def accessible():
    """Has axe-core scan the page as it stands, in light and in dark, and checks that it fits a phone, legibly."""
    axe = npm_file("axe-core@4.10.3", "axe.min.js").read_text()
    scan = "axe.run({resultTypes: ['violations'], preload: false}).then((found) => found.violations)"
    too_small = """[...document.querySelectorAll('main :not(svg *)')]
        .filter((it) => it.checkVisibility() && parseFloat(getComputedStyle(it).fontSize) < 12)
        .map((it) => it.outerHTML)"""

    def check(page):
        page.evaluate(f"() => {{ {axe} }}")
        for scheme, width in (("dark", 375), ("light", 1280)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 900})
            found = [(item["id"], item["impact"], item["nodes"][0]["html"]) for item in page.evaluate(scan)]
            assert found == [], scheme
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.evaluate(too_small) == []

    return check
