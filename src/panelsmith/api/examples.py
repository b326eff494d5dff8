"""``examples``: the simulated files of the tutorials, laid out as laboratories keep theirs."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from panelsmith import atomic, simulate
from panelsmith.api import plasma_example
from panelsmith.cohort import Cohort
from panelsmith.options.types import Location

_PROBES = 2_000  # enough to overfit, and quick to analyse
_PROTEINS = 24
_SHED = (1.6, 1.3, 1.0, 0.7)
"""By how many SDs of its log each of the informative proteins rises in a stage III cancer."""
_BY_STAGE = {"I": 0.7, "II": 1.0, "III": 1.4}
_UNDETECTED = {"A": 0.05, "B": 0.12}
"""The share of healthy people's values that lie below each kit's detection limit."""


def examples(out: Location = "examples", *, force: bool = False) -> list[Path]:
    """Write the simulated cohorts of the tutorials into a folder.

    Parameters
    ----------
    out : str or path
        The folder to make.
    force : bool
        Replace the files of an earlier call.

    Returns
    -------
    list of Path
        The files. Every name begins with ``simulated``.
    """
    target = Path(out).expanduser()
    elsewhere = _other_laboratory()
    first, last = np.split(np.arange(len(elsewhere.samples)), [-1])
    every_probe = np.arange(_PROBES)
    genome, of_plasma = plasma_example.files()
    tables = {
        **_matrix_and_sheet("tissue", _simulated_tissue(120, seed=0)),
        **_matrix_and_sheet("second_hospital", _simulated_tissue(100, seed=1)),
        **_matrix_and_sheet("other_laboratory", elsewhere.subset(first, every_probe)),
        "one_patient_betas.csv": _matrix("one_patient", elsewhere.subset(last, every_probe)),
        **_matrix_and_sheet("tumours", _followed_up()),
        "blood.csv": _blood(),
        **of_plasma,
    }
    with atomic.new_folder(target, force=force) as folder:
        for name, table in tables.items():
            table.to_csv(folder / f"simulated_{name}", float_format="%.4f")
        (folder / "simulated_genome.fa").write_text(genome, "ascii")
    return [target / f"simulated_{name}" for name in [*tables, "genome.fa"]]


def _matrix(name: str, cohort: Cohort) -> pd.DataFrame:
    """Lay a cohort's values out as a table, under ids that no other cohort has."""
    ids = pd.Index([f"SIM-{name[:3].upper()}-{i + 1:03d}" for i in range(len(cohort.samples))])
    return pd.DataFrame(cohort.values, cohort.features.index.rename("probe"), ids)


def _matrix_and_sheet(name: str, cohort: Cohort) -> dict[str, pd.DataFrame]:
    matrix = _matrix(name, cohort)
    sheet = cohort.samples.set_axis(matrix.columns.rename("sample"))
    return {f"{name}_betas.csv": matrix, f"{name}_sheet.csv": sheet}


def _simulated_tissue(n_samples: int, seed: int) -> Cohort:
    cohort = simulate.methylation(n_samples, _PROBES, n_markers=6, effect=1.1, seed=seed)
    rng = np.random.default_rng(seed)
    cohort.samples["age"] = rng.integers(35, 80, n_samples)
    cohort.samples["sex"] = rng.choice(["female", "male"], n_samples)
    return cohort


def _other_laboratory() -> Cohort:
    """Simulate the same tissues on an instrument that reads each probe too high or too low."""
    cohort = _simulated_tissue(61, seed=2)
    bias = np.random.default_rng(2).normal(1.5, 1, (_PROBES, 1))
    return replace(cohort, values=expit(logit(cohort.values) + bias).astype(np.float32))


def _followed_up() -> Cohort:
    cohort = simulate.survival(300, _PROBES, n_markers=4, event_rate=0.5, population=1)
    cohort.samples.rename(columns={"OS": "died", "OS.time": "days"}, inplace=True)
    return cohort


def _blood(n_people: int = 1_000) -> pd.DataFrame:
    """Proteins in plasma, measured with two kits whose detection limits differ."""
    rng = np.random.default_rng(0)
    cancer = rng.permutation(n_people) < 0.4 * n_people
    stage = np.where(cancer, rng.choice(list(_BY_STAGE), n_people), "")
    z = rng.standard_normal((n_people, _PROTEINS))
    burden = np.array([_BY_STAGE.get(each, 0.0) for each in stage])
    z[:, : len(_SHED)] += burden[:, None] * _SHED
    typical = rng.uniform(1, 5, _PROTEINS)
    amounts = np.exp(typical + 0.6 * z)
    kit = rng.choice(list(_UNDETECTED), n_people)
    healthy = amounts[~cancer]
    limits = np.array([np.quantile(healthy, _UNDETECTED[each], axis=0) for each in kit])
    cells = np.where(amounts < limits, np.char.mod("<%.3g", limits), np.char.mod("%.3g", amounts))
    ids = pd.Index([f"SIM-BLO-{i + 1:04d}" for i in range(n_people)], name="sample")
    names = [f"protein_{j + 1:02d}" for j in rng.permutation(_PROTEINS)]
    proteins = pd.DataFrame(cells, ids, names).sort_index(axis="columns")
    people = {"diagnosis": np.where(cancer, "cancer", "healthy"), "stage": stage}
    return pd.DataFrame(people, ids).join(proteins)
