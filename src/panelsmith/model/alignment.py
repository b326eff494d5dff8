"""From a new cohort to the values that a frozen model takes."""

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats
from panelsmith.cohort import Cohort, by_key, column_key, find_features, value_key
from panelsmith.errors import InputError, Notice, listing
from panelsmith.model import units
from panelsmith.model.harmonizer import ADAPTING, LEAST_TO_ADAPT, Harmonizer
from panelsmith.model.panel_model import PanelModel

_LEAST_FOR_RANKS = 0.9


def panel_values(model: PanelModel, cohort: Cohort) -> tuple[Floats, list[Notice]]:
    """The panel (features, samples) on the training scale, NaN where the cohort lacks it."""
    needed = model.harmonized if model.harmonizer else model.features
    at = find_features(cohort.features.index, needed)
    values = np.full((len(at), len(cohort.samples)), np.nan)
    source = units.on_log_scale(cohort) if model.assay == cohort.assay else cohort
    values[at >= 0] = source.values[at[at >= 0]]
    notices = _forget_new_levels(model, cohort, needed, values)
    panel = pd.Index(needed).get_indexer(model.features)
    if len(panel) and np.isnan(values[panel]).all():
        raise InputError(
            f"The data has none of the model's features ({listing(model.features, 3)}). For "
            "another platform, train again on the shared features: --features-in NEW_DATA."
        )
    _check_unit(model, cohort, values)
    if model.library and (sizes := units.library_sizes(cohort)) is not None:
        if len(cohort.features) < model.library.genes / 4:
            raise InputError(
                f"Counts are scaled by each sample's total, which in training was over "
                f"{model.library.genes:,} genes; the data has {len(cohort.features):,}. "
                "Give the whole count matrix."
            )
        failed = units.failed_libraries(sizes, model.library.reads)
        values[:, failed] = np.nan
        if failed.any():
            message = f"{listing(cohort.samples.index[failed])}: {units.FAILED_LIBRARY}."
            notices.append(Notice("failed-library", message))
    if model.harmonizer:
        column = by_key(cohort.samples).get(column_key(model.batch or ""))
        batches = cohort.samples[column].fillna("") if column else ["new data"] * values.shape[1]
        notices += _harmonizing_notices(
            model.harmonizer, pd.Series(batches), float(np.mean(at >= 0))
        )
        values = model.harmonizer.apply(values, list(batches))
    return values[panel], notices


def _forget_new_levels(
    model: PanelModel, cohort: Cohort, features: list[str], values: Floats
) -> list[Notice]:
    """A value that training never saw is unknown, not the absence of every level that it did."""
    columns, notices = by_key(cohort.samples), []
    for name, levels in model.levels.items():
        if column := columns.get(column_key(name)):
            cells = cohort.samples[column]
            new = (
                cells.notna() & ~cells.map(value_key).isin(set(map(value_key, levels)))
            ).to_numpy()
            values[np.ix_([feature.startswith(f"{name}=") for feature in features], new)] = np.nan
            if new.any():
                message = (
                    f"{column!r} has {listing(cells[new].unique())}, but training saw only "
                    f"{listing(levels, 20)}. Those count as missing; --merge can respell them."
                )
                notices.append(Notice("new-level", message))
    return notices


def _check_unit(model: PanelModel, cohort: Cohort, values: Floats) -> None:
    # A small file of plain numbers may not show what they are.
    plausible = cohort.assay == "table" and not ((values < 0) | (values > 1)).any()
    if model.assay not in (cohort.assay, "table") and not (model.assay == "beta" and plausible):
        raise InputError(
            f"The model takes {model.assay} values, but the data holds {cohort.assay} values. "
            "Convert the data (--to rpkm) or, if it was misjudged, say what it holds with --assay."
        )


def _harmonizing_notices(harmonizer: Harmonizer, batches: pd.Series, share: float) -> list[Notice]:
    if harmonizer.method == "rank" and share < _LEAST_FOR_RANKS:
        raise InputError(
            f"The model ranks {len(harmonizer.mean):,} features within each sample, and the data "
            f"has only {share:.0%} of them. Train again on the shared ones: --features-in NEW_DATA."
        )
    if not harmonizer.batches:
        return []
    sizes = batches.value_counts().sort_index()
    new, adapting = sizes.drop(harmonizer.batches, errors="ignore"), harmonizer.method in ADAPTING
    if adapting and (new < LEAST_TO_ADAPT).any():
        raise InputError(
            f"The model adapts to each new batch ({harmonizer.method}), which takes at least "
            f"{LEAST_TO_ADAPT} samples, and {new.idxmin()!r} has {new.min()}. For single patients, "
            "train with --harmonize log or rank."
        )
    treatment = "adapted to from their own samples" if adapting else "left unadjusted"
    return [
        Notice("batches", f"Batches {words}: {listing(names)}.")
        for names, words in [
            (sizes.index.difference(new.index), "taken to be those of training, by their names"),
            (new.index, f"that are new to the model were {treatment}"),
        ]
        if len(names)
    ]
