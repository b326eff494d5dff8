"""Small simulated runs, each made once, and their reports as a reader sees them."""

from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pandas as pd
import pytest

import panelsmith as ps
from panelsmith import report, simulate

QUICK = {"folds": 3, "repeats": 1, "jobs": 1}


class Page(HTMLParser):
    """``text`` is what shows outside the figures; ``labels`` is the text in each figure."""

    def __init__(self, record):
        super().__init__()
        self.report = report.render(record)
        self.tags, self.links, self.ids, self.rows = set(), [], [], []
        self._words, self._hidden, self._cell = [], 0, False
        self.feed(self.report.html)
        self.text = " ".join("".join(self._words).split())
        self.labels = {
            stem: [each.text for each in ElementTree.fromstring(svg).findall(".//{*}text")]
            for stem, svg in self.report.figures.items()
        }

    def row(self, first):
        return next(row for row in self.rows if row[0] == first)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]
        self.ids += [value for name, value in attributes if name == "id"]
        self._hidden += tag in ("svg", "style")
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self._cell = True
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self._hidden -= tag in ("svg", "style")
        self._cell &= tag not in ("td", "th")

    def handle_data(self, data):
        if not self._hidden:
            self._words.append(data)
        if self._cell:
            self.rows[-1][-1] += data


@pytest.fixture(scope="session")
def read():
    return Page


@pytest.fixture(scope="session")
def tumours():
    cohort = simulate.methylation(60, 120, n_markers=4, effect=2.0, missing=0.01)
    status = cohort.samples["status"].mask(cohort.samples.index == "SIM00007")
    sheet = cohort.samples.assign(status=status, stage=["I", "II"] * 30)
    return replace(cohort, samples=sheet)


@pytest.fixture(scope="session")
def annotation(tumours, tmp_path_factory):
    n, path = len(tumours.features), tmp_path_factory.mktemp("annotation") / "simulated.tsv"
    table = {
        "probe": tumours.features.index,
        "chromosome": [f"chr{1 + j // 40}" for j in range(n)],
        "position": [1_000_000 + 600 * j for j in range(n)],
        "gene": [f"SIMGENE{j // 2}" for j in range(n)],
        "region": ["TSS200", "Body"] * (n // 2),
        "island": "Island",
    }
    pd.DataFrame(table).to_csv(path, sep="\t", index=False)
    return path


@pytest.fixture(scope="session")
def classify(tumours):
    def run(**options):
        return ps.classify(tumours, label="status", **QUICK | {"permutations": 0} | options).record

    return run


@pytest.fixture(scope="session")
def diagnosis(classify, annotation):
    options = {"model": "lasso,ridge", "top": 50, "max_panel": 4, "subgroup": "stage"}
    return classify(annotation=annotation, permutations=19, **options)


@pytest.fixture(scope="session")
def strata():
    cohort = simulate.survival(160, 60, n_markers=2, effect=1.0)
    sheet = cohort.samples.assign(arm=["large arm"] * 150 + ["small"] * 10)
    options = {"model": "subsets", "max_panel": 3, "covariates": "age", "permutations": 19}
    return ps.survival(replace(cohort, samples=sheet), endpoint="OS", by="arm", **QUICK | options)


@pytest.fixture(scope="session")
def overview(strata):
    return strata.record


@pytest.fixture(scope="session")
def prognosis(strata):
    return strata.parts["OS_large_arm"].record


@pytest.fixture(scope="session")
def scan(tumours, annotation):
    return ps.scan(tumours, label="status", annotation=annotation).record


@pytest.fixture(scope="session")
def diagnosis_page(diagnosis):
    return Page(diagnosis)


@pytest.fixture(scope="session")
def prognosis_page(prognosis):
    return Page(prognosis)
