"""Simulated cohorts with known truth, for the demo, the tests and the benchmarks."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from panelsmith.arrays import Floats
from panelsmith.cohort import Cohort
from panelsmith.errors import SIMULATED

_FACTORS = 8  # hidden causes that make features correlate
_CHUNK = 20_000  # features drawn at a time, to bound memory


def methylation(
    n_samples: int = 120,
    n_features: int = 5_000,
    *,
    n_markers: int = 10,
    effect: float = 1.5,
    prevalence: float = 0.5,
    correlation: float = 0.2,
    missing: float = 0.0,
    paired: bool = False,
    population: int = 0,
    seed: int = 0,
) -> Cohort:
    """Simulate beta values of tumours and normals; the sample column ``status`` tells which.

    Parameters
    ----------
    n_markers, effect
        How many features differ between the classes, and by how many standard deviations of their
        logit. ``features["planted"]`` marks them.
    correlation
        The share of each feature's variance that comes from factors shared with others.
    paired
        Each patient gives one tumour and one normal, which share half of their variance.
    population, seed
        Cohorts of one ``population`` have the same features and markers; ``seed`` draws patients.
    """
    rng = np.random.default_rng([seed, 1])
    samples = _empty_sheet(n_samples)
    if paired:
        tumour = np.arange(n_samples) % 2 == 0
        samples["patient"] = [f"P{i // 2:05d}" for i in range(n_samples)]
    else:
        tumour = rng.permutation(n_samples) < round(prevalence * n_samples)
    samples["status"] = np.where(tumour, "Tumor", "Normal")
    shift = effect * (tumour - 0.5)
    cohort = _betas(samples, n_features, n_markers, shift, correlation, paired, population, rng)
    holes = rng.integers(cohort.values.size, size=round(missing * cohort.values.size))
    cohort.values.ravel()[holes] = np.nan
    return cohort


def survival(
    n_samples: int = 300,
    n_features: int = 5_000,
    *,
    n_markers: int = 5,
    effect: float = 0.5,
    event_rate: float = 0.4,
    competing: float = 0.0,
    late: float = 0.0,
    correlation: float = 0.2,
    population: int = 0,
    seed: int = 0,
) -> Cohort:
    """Simulate beta values, ``OS``, ``OS.time`` (days) and an ``age`` that also raises the hazard.

    Each of ``n_markers`` planted features has the log hazard ratio ``effect`` per standard
    deviation, with alternating sign. ``event_rate`` is the share of events, roughly.

    ``competing`` is the hazard of a competing event (``OS`` is then 2), which rises with age, over
    that of the event. A share ``late`` of the patients come under observation after time 0, on the
    day in ``entry``; those whose follow-up ends before then are never seen, and so not returned.
    """
    rng = np.random.default_rng([seed, 2])
    samples = _empty_sheet(n_samples)
    shift = np.zeros(n_samples)
    cohort = _betas(samples, n_features, n_markers, shift, correlation, False, population, rng)
    markers = cohort.values[cohort.features["planted"].to_numpy()]
    z = (markers - markers.mean(axis=1, keepdims=True)) / markers.std(axis=1, keepdims=True)
    age = rng.normal(60, 10, n_samples).round()
    risk = effect * (-1.0) ** np.arange(n_markers) @ z + 0.03 * (age - 60)
    death = rng.exponential(1500 / event_rate * np.exp(-risk))
    censoring = rng.exponential(1500 / (1 - event_rate), n_samples)
    ends = [censoring, death]
    if competing:
        ends.append(rng.exponential(1500 / event_rate / competing * np.exp(-0.05 * (age - 60))))
    outcome = {"OS": np.argmin(ends, axis=0), "OS.time": np.ceil(np.min(ends, axis=0))}
    if late:
        outcome["entry"] = rng.integers(1, 1000, n_samples) * (rng.random(n_samples) < late)
    columns = {name: v.astype(int).astype(str) for name, v in {**outcome, "age": age}.items()}
    cohort = replace(cohort, samples=samples.assign(**columns))
    if not late:
        return cohort
    seen = outcome["entry"] < outcome["OS.time"]
    return replace(
        cohort, values=cohort.values.compress(seen, axis=1), samples=cohort.samples[seen]
    )


def amounts(
    n_samples: int = 200,
    n_features: int = 5_000,
    *,
    n_markers: int = 10,
    effect: float = 0.5,
    skewed: bool = False,
    correlation: float = 0.2,
    population: int = 0,
    seed: int = 0,
) -> Cohort:
    """Simulate beta values with a ``response`` that is normal or, like a concentration, ``skewed``.

    Each planted marker's logit moves by ``effect`` of its own noise for one standard deviation of
    the response, or of its logarithm.
    """
    rng = np.random.default_rng([seed, 6])
    z = rng.normal(size=n_samples)
    response = 50 * np.exp(0.6 * z) if skewed else 50 + 10 * z
    samples = _empty_sheet(n_samples).assign(response=[f"{value:.3f}" for value in response])
    return _betas(samples, n_features, n_markers, effect * z, correlation, False, population, rng)


def counts(
    n_samples: int = 120,
    n_features: int = 2_000,
    *,
    n_markers: int = 20,
    effect: float = 0.6,
    prevalences: Sequence[float] = (0.5,),
    laboratory: float = 0.5,
    population: int = 0,
    seed: int = 0,
) -> Cohort:
    """Simulate read counts of tumours and normals (``status``), a study for each prevalence.

    Markers differ by the log fold change ``effect``. Each ``study`` has its own depth, dynamic
    range and gene-by-gene bias, all in proportion to ``laboratory``.
    """
    truth = np.random.default_rng([population, 3])
    rng = np.random.default_rng([seed, 4])
    level = truth.normal(3, 1.8, n_features)
    sign = np.zeros(n_features)
    planted = truth.choice(np.flatnonzero(level > 3), n_markers, replace=False)
    sign[planted] = (-1.0) ** np.arange(n_markers)
    study = np.arange(n_samples) % len(prevalences)
    place = (np.arange(n_samples) // len(prevalences) + 0.5) * len(prevalences) / n_samples
    tumour = place < np.array(prevalences)[study]
    bias = rng.normal(0, laboratory, (n_features, len(prevalences)))[:, study]

    def technical(size: float) -> Floats:
        """Draw a factor for each sample: its laboratory's, times its own."""
        of_laboratory = laboratory * rng.normal(size=len(prevalences))[study]
        return np.asarray(np.exp(size * (of_laboratory + rng.normal(0, 0.3, n_samples))))

    power = technical(0.2)
    depth = technical(1.0)
    biology = effect * np.outer(sign, tumour) + rng.normal(0, 0.5, (n_features, n_samples))
    share = softmax(power * (level[:, None] + biology + bias), axis=0)
    values = rng.poisson(share * depth * 200 * n_features).astype(np.float32)
    samples = _empty_sheet(n_samples).assign(status=np.where(tumour, "Tumor", "Normal"))
    if len(prevalences) > 1:
        samples["study"] = [f"lab{k + 1}" for k in study]
    ids = pd.Index([f"SIMGENE{j:06d}" for j in range(n_features)], name="feature")
    return Cohort(
        values, samples, pd.DataFrame({"planted": sign != 0}, ids), "counts", notices=(SIMULATED,)
    )


def subtypes(
    n_samples: int = 150,
    n_features: int = 2_000,
    *,
    n_classes: int = 3,
    n_markers: int = 12,
    effect: float = 2.0,
    correlation: float = 0.2,
    population: int = 0,
    seed: int = 0,
) -> Cohort:
    """Simulate beta values of equally common classes (``status``); each marker marks one."""
    rng = np.random.default_rng([seed, 5])
    samples = _empty_sheet(n_samples)
    kind = rng.permutation(n_samples) % n_classes
    samples["status"] = [f"type{k + 1}" for k in kind]
    shift = effect * (kind == np.arange(n_markers)[:, None] % n_classes)
    return _betas(samples, n_features, n_markers, shift, correlation, False, population, rng)


def pcr(
    n_samples: int = 500,
    markers: Sequence[str] = ("M1", "M2", "M3", "M4", "M5"),
    *,
    cycles: bool = False,
    prevalence: float = 0.3,
    false_copies: float = 0.025,
    seed: int = 0,
) -> pd.DataFrame:
    """Simulate a PCR of plasma, as a table with ``status``, the ``markers`` and the control ACTB.

    The values are copies or, with ``cycles``, Ct and ``Undetermined``. A tumour has each marker
    with a chance of 0.7, and sheds from 0.01% to 10% of the DNA. Any well has ``false_copies`` on
    average.
    """
    rng = np.random.default_rng([seed, 7])
    tumour = rng.permutation(n_samples) < round(prevalence * n_samples)
    genomes = 2_000 * rng.lognormal(0, 0.7, n_samples)
    fraction = tumour * 10 ** rng.uniform(-4, -1, n_samples)
    has_marker = rng.random((len(markers), n_samples)) < 0.7
    expected = np.vstack([0.6 * has_marker * fraction * genomes + false_copies, genomes])
    copies = rng.poisson(expected).T
    ids = pd.Index([f"SIM-PLA{seed}-{i + 1:04d}" for i in range(n_samples)], name="sample")
    table = pd.DataFrame(copies, ids, [*markers, "ACTB"])
    if cycles:
        table = as_cycles(table, rng)
    table.insert(0, "status", np.where(tumour, "Tumor", "Normal"))
    return table


def as_cycles(copies: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Simulate the Ct of each well of ``copies``; one without any is ``Undetermined``."""
    ct = 38.4 - np.log2(copies.clip(lower=1)) + rng.normal(0, 0.35, copies.shape)
    return ct.round(2).astype(object).mask(copies == 0, "Undetermined")


def _empty_sheet(n_samples: int) -> pd.DataFrame:
    return pd.DataFrame(index=pd.Index([f"SIM{i:05d}" for i in range(n_samples)], name="sample"))


def _betas(
    samples: pd.DataFrame,
    n_features: int,
    n_markers: int,
    shift: Floats,
    correlation: float,
    paired: bool,
    population: int,
    rng: np.random.Generator,
) -> Cohort:
    """Draw correlated beta values, and move each planted marker's logit by ``shift``.

    ``shift`` has a value for each sample, or a row of them for each marker. Signs alternate.
    """
    truth = np.random.default_rng([population, 0])
    planted = truth.choice(n_features, n_markers, replace=False)
    centre = truth.choice([-2.2, 0.0, 2.0], n_features) + truth.normal(0, 0.4, n_features)
    centre[planted] = truth.normal(0, 0.5, n_markers)
    spread = truth.uniform(0.25, 0.7, n_features)
    spread[planted] = 0.7
    signs = (-1.0) ** np.arange(n_markers)
    shifts = signs[:, None] * shift
    factor = truth.integers(_FACTORS, size=n_features)

    n_samples = len(samples)
    factors = rng.standard_normal((_FACTORS, n_samples), np.float32)
    values = np.empty((n_features, n_samples), np.float32)
    for start in range(0, n_features, _CHUNK):
        part = slice(start, start + _CHUNK)
        z = rng.standard_normal(values[part].shape, np.float32)
        if paired:
            of_patient = rng.standard_normal(z.shape, np.float32)[:, np.arange(n_samples) // 2]
            z = (z + of_patient) / 2**0.5
        z = (1 - correlation) ** 0.5 * z + correlation**0.5 * factors[factor[part]]
        here = np.flatnonzero((start <= planted) & (planted < start + _CHUNK))
        z[planted[here] - start] += shifts[here]
        values[part] = expit(centre[part, None] + spread[part, None] * z)
    # No array has probes numbered from 90,000,000, so no real mask or annotation applies.
    ids = pd.Index([f"cg{90_000_000 + j}" for j in range(n_features)], name="feature")
    features = pd.DataFrame({"planted": np.isin(np.arange(n_features), planted)}, index=ids)
    return Cohort(values, samples, features, "beta", notices=(SIMULATED,))
