"""The page and its figures as files: repeatable, self-contained, and sound in a browser."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import pytest

import panelsmith as ps
from panelsmith import report
from panelsmith.errors import Notice
from panelsmith.report.blocks import Basis, Chart
from panelsmith.report.figures import canvas, svg

FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
CLIPPED = """() => [...document.querySelectorAll("figure text")].filter(text => {
    const own = text.getBoundingClientRect(), frame = text.closest("svg").getBoundingClientRect();
    return own.left < frame.left - 1 || own.right > frame.right + 1
        || own.top < frame.top - 1 || own.bottom > frame.bottom + 1;
}).map(text => text.textContent)"""


def test_the_same_record_gives_the_same_bytes_whatever_the_users_style(diagnosis, diagnosis_page):
    with matplotlib.rc_context({"text.usetex": True, "axes.grid": True, "font.size": 30}):
        before = dict(dict.items(matplotlib.rcParams))
        assert report.render(diagnosis) == diagnosis_page.report
        assert dict(dict.items(matplotlib.rcParams)) == before


def test_a_page_needs_nothing_outside_itself(diagnosis_page):
    assert "script" not in diagnosis_page.tags
    assert len(set(diagnosis_page.ids)) == len(diagnosis_page.ids)
    for link in diagnosis_page.links:
        assert link.startswith("data:image/png") or link.removeprefix("#") in diagnosis_page.ids


def test_text_lands_on_the_point_that_it_names():
    with svg.house_style():
        ax = canvas.blank()
        ax.plot([3], [7], "o")
        canvas.write(ax, 3, 7, "a < b", va="baseline")
        ax.set(xlim=(0, 4), ylim=(10, 0))
        drawn = ElementTree.fromstring(svg.export(Chart("c", "", "", Basis.HELD_OUT, ax), False))
    point = drawn.find(".//{*}use")
    label = next(text for text in drawn.findall(".//{*}text") if text.text == "a < b")
    for axis in "xy":
        assert float(label.get(axis)) == pytest.approx(float(point.get(axis)), abs=0.02)


def test_neither_the_summary_nor_an_analysis_loads_a_drawing_library():
    code = (
        "import sys, panelsmith.report; assert 'numba' not in sys.modules; "
        "import panelsmith.api.analyses; assert not {'matplotlib', 'jinja2'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        stop = pytest.fail if os.environ.get("PANELSMITH_REQUIRE_DATA") else pytest.skip
        stop("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=FLAGS)


def test_pages_fit_a_desktop_and_a_phone(browser, diagnosis_page, prognosis_page, tmp_path):
    tab = browser.new_page()
    requests, errors = [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: errors.append(message.text))
    for k, page in enumerate([diagnosis_page, prognosis_page]):
        path = tmp_path / f"{k}.html"
        path.write_text(page.report.html, "utf-8")
        tab.goto(path.as_uri())
        volcano = tab.get_by_role("img", name="Volcano plot")
        assert not volcano.is_visible()
        for heading in tab.locator(".section > summary").all():
            heading.click()
        assert volcano.is_visible()
        for width in (1200, 360):
            tab.set_viewport_size({"width": width, "height": 800})
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
            assert tab.evaluate(CLIPPED) == []
    assert all(url.startswith(("file:", "data:")) for url in requests)
    assert errors == []


def test_a_patients_page_full_of_flags_fits_one_sheet(browser, tumours, tmp_path):
    quick = {"folds": 3, "repeats": 1, "permutations": 0, "model": "ridge", "top": 15, "jobs": 1}
    model = ps.classify(tumours, label="status", prevalence=0.01, **quick).model
    threats = [Notice("confounded", f"{k}: " + "Wordy warning. " * 60) for k in range(9)]
    named = replace(tumours, samples=tumours.samples.rename(lambda name: name + "W" * 200))
    ps.predict(model, named.noting(threats), out=tmp_path, report=True)
    tab = browser.new_page()
    tab.goto(next(tmp_path.rglob("*.html")).as_uri())
    assert tab.locator(".reasons tbody tr").count()
    assert len(re.findall(rb"/Type /Page\b", tab.pdf(format="Letter"))) == 1


def test_a_first_page_full_of_threats_fits_one_sheet_and_the_rest_prints(browser, diagnosis):
    codes = ["confounded"] * 5 + ["sex-linked", "no-gain", "few-cases", "few-controls"]
    threats = [
        Notice(code, f"{code} {k}: " + "Wordy warning. " * 60) for k, code in enumerate(codes)
    ]
    panel = [replace(diagnosis.panel[0], feature=f"{k}" + "W" * 80) for k in range(40)]
    tab = browser.new_page(viewport={"width": 688, "height": 950})  # A4's width, Letter's height
    tab.set_content(report.render(replace(diagnosis, warnings=threats, panel=panel)).html)
    tab.emulate_media(media="print")
    shown = [text.split()[0] for text in tab.locator(".sheet .caution li").all_inner_texts()]
    assert shown == ["confounded", "confounded", "sex-linked", "no-gain", "few-cases"]
    assert tab.locator(".sheet footer").evaluate("e => e.getBoundingClientRect().bottom") <= 950
    assert tab.locator(".sheet svg").first.bounding_box()["height"] > 150
    volcano = tab.locator("#figure-volcano svg")
    assert volcano.evaluate("e => e.checkVisibility()")
