"""The page in Chromium."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import EMBEDDINGS, WINE, correlated, frame, save, svd

MARKUP = [
    "</script><script>window.ran=1</script>",
    "<img src=x onerror=window.ran=1>",
    '<a href="x">a</a>',
    "&lt;<b>$x",
]


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        give_up = pytest.fail if os.environ.get("PCA_NEEDS_BROWSER") else pytest.skip
        give_up("the tests of the HTML page need Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def opened(pca, browser):
    """Whatever a test does, the page must log nothing and request nothing but itself."""
    page, noise = browser.new_page(), []
    page.on("console", lambda message: noise.append(message.text))
    page.on("pageerror", lambda error: noise.append(str(error)))
    page.on("request", lambda request: request.url.endswith("/a.html") or noise.append(request.url))

    def show(line, width=1200):
        pca(f"{line} --plot a.html")
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(Path("a.html").absolute().as_uri())
        return settled(page)

    yield show
    page.close()
    assert [each for each in noise if not each.startswith("data:")] == []


@pytest.fixture
def wines():
    table = pd.read_csv(WINE).assign(name=[f"wine {i}" for i in range(178)])
    save(table, "a.csv")
    return svd(table.iloc[:, 1:-1], scale=True).scores


def settled(page):
    page.wait_for_selector("#charts[aria-busy=false]")
    return page


def trace(page, chart="scores", number=0):
    return page.eval_on_selector(f"#{chart} .plot", f"plot => plot.data.at({number})")


def hover(page, x, y):
    page.locator("#scores .plot").scroll_into_view_if_needed()
    at = page.eval_on_selector(
        "#scores .plot",
        """(plot, [x, y]) => {
            const {xaxis, yaxis} = plot._fullLayout, box = plot.getBoundingClientRect();
            return [box.x + xaxis._offset + xaxis.l2p(x), box.y + yaxis._offset + yaxis.l2p(y)];
        }""",
        [x, y],
    )
    page.mouse.move(*at)
    return page.wait_for_selector("#scores .hovertext").eval_on_selector_all(
        ".line", "all => all.map(e => e.textContent)"
    )


def test_it_leads_with_the_finding_and_the_cautions(opened):
    page = opened(f"explain {WINE}")
    assert page.inner_text("h1") == "1 component holds 99.8% of the variance of 13 columns"
    assert "--scale" in page.inner_text("#cautions")
    assert "holds the labels" in page.inner_text("#notice")
    assert page.locator("#cautions").bounding_box()["y"] < page.locator("#charts").bounding_box()["y"]


def test_the_controls_work_by_keyboard_and_hover_names_the_row(opened, wines):
    page = opened("explain a.csv --scale -k 2")
    for key in ("Tab", "Tab", "ArrowDown", "Tab", "ArrowDown"):
        page.keyboard.press(key)
    drawn = trace(settled(page))
    assert_allclose(np.sort(drawn["y"]), np.sort(wines[:, 2]), atol=1e-9)
    assert page.text_content("#scores .ytitle") == "PC3 (11.1% of the variance)"
    assert len(set(drawn["marker"]["color"])) == len(set(drawn["marker"]["symbol"])) == 3
    row = wines[:, 2].argmax()
    assert {f"wine {row}", f"line {row + 2}", "cultivar: B"} <= set(hover(page, *wines[row, [0, 2]]))
    for key in ("Tab", "Tab", "Space"):
        page.keyboard.press(key)
    assert len(trace(settled(page))["x"]) == 178 - 59


def test_finding_a_row_and_a_column(opened, wines):
    page = opened("explain a.csv --scale")
    page.fill("#find", "Wine 17")
    found = trace(settled(page), number=-1)
    assert_allclose([found["x"], found["y"]], wines[17, :2, None])
    page.fill("#find", "magnes")
    correlation = np.corrcoef(pd.read_csv(WINE).magnesium, wines[:, 0])[0, 1]
    assert f"magnesium: correlation {correlation:.2f} with PC1" in settled(page).inner_text("#found")
    assert trace(page, "circle", -1)["x"] == [round(correlation, 2)]


def test_users_text_stays_text(opened):
    values = correlated(8, 4) * [1, 1, 1, 30]
    table = pd.DataFrame(values, columns=["<br>", "<i>b", "<!--<script>", "<img src=x>"]).assign(**{"<b>g": MARKUP * 2})
    page = opened(f"explain {save(table, 'a.parquet')} -k 2 --color '<b>g'")
    assert {"<br>", "<i>b", "<img src=x>"} < set(page.locator("#loadings .ytick").all_text_contents())
    assert "<img src=x>" in page.inner_text("#cautions")
    assert MARKUP[3] in page.inner_text("#legend")
    for row, text in enumerate(MARKUP):
        page.evaluate("Plotly.Fx.unhover(document.querySelector('#scores .plot'))")
        assert f"<b>g: {text}" in hover(page, *svd(values).scores[row, :2])
    page.fill("#find", "onerror")
    assert MARKUP[1] in page.inner_text("#found")
    assert page.evaluate("[window.ran, document.querySelectorAll('main :is(img, a[href], b, i)').length]") == [None, 0]


def test_drift_on_a_phone(pca, opened):
    pca(f"fit {save(correlated(200, 5), 'old.csv')} -k 2 -o m.npz")
    page = opened(f"explain m.npz {save(frame(correlated(50, 5, 1)).eval('x2 = x2 + 90'), 'new.csv')}", width=360)
    assert page.inner_text("h1").startswith("New data: 50 of 50 rows")
    assert page.locator("#drift .ytick text").first.text_content() == "x2"
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert all(plot.bounding_box()["width"] > 300 for plot in page.locator(".plot").all())


def test_a_short_scree_counts_whole_components(opened):
    page = opened(f"explain {save(correlated(30, 2), 'a.csv')}")
    assert page.locator("#variance .xtick text").all_text_contents() == ["1", "2"]


def test_curse(pca, opened):
    page = opened(f"curse {EMBEDDINGS}")
    assert page.inner_text("h1") == pca(f"curse {EMBEDDINGS}").out.splitlines()[-1]
    assert trace(page, "curse-1")["y"][-1] == 1
    assert not page.locator("#controls :is(select, input):visible").count()
