"""A list of features that was picked from many: its estimate depends on where it was picked."""

from collections.abc import Callable
from dataclasses import replace

from panelsmith.cohort import Cohort, as_list
from panelsmith.errors import InputError, Notice
from panelsmith.options.commands import PanelOptions
from panelsmith.pipeline.outputs import Output
from panelsmith.prepare.features import filter_features, is_wide, source_columns
from panelsmith.results.common import PanelAnalysis

# What describes the model that ships, as against how well the procedure does.
_FIELDS_OF_THE_MODEL = {
    *("panel", "formula", "points", "covariate_coefficients", "landscape", "bench"),
    *("threshold", "confidence", "posterior", "subsets"),
}
_NOTICES_OF_THE_MODEL = {
    *("flagged-marker", "sex-linked", "no-panel", "failed-fit", "other-genome", "no-sequence"),
    *("many-missing", "informative-missing", "too-missing", "unusable"),
}


def require_origin(cohort: Cohort, options: PanelOptions) -> None:
    """Refuse ``--features`` that picks from many without saying on which samples."""
    if not as_list(options.features):
        if options.chosen_on:
            raise InputError("--chosen-on says where the list of --features came from; give one.")
        return
    if options.chosen_on or not is_wide(cohort):
        return
    offered = source_columns(cohort).nunique()
    listed = filter_features(cohort, replace(options, features_in=None, exclude=None), [])
    if listed.keep.any() and not listed.keep.all():
        raise InputError(
            f"--features picks {len(listed.kept):,} of {offered:,} features, and a list that was "
            "picked on these samples scores far too well on them. Add --chosen-on other if it was "
            "fixed without looking at these samples (from a paper, or another cohort), or "
            "--chosen-on these if they had any part in it."
        )


def chosen_on_these(options: PanelOptions, build: Callable[[PanelOptions], Output]) -> Output:
    """The list's model, with the performance of a nested search for a panel of that size."""
    listed = build(replace(options, permutations=0, chosen_on="other"))
    own = listed.record
    assert isinstance(own, PanelAnalysis)
    size = min(own.data.n_features, own.procedure.max_panel or own.data.n_features)
    searched = build(replace(options, features=None, chosen_on=None, max_panel=size))
    search = searched.record
    assert isinstance(search, PanelAnalysis)

    message = (
        "The listed features were chosen on these samples, so the performance shown is that of a "
        f"nested search for a panel of {size:,} among all features. The panel and the saved model "
        "are those of the list, which only another cohort can test (validate)."
    )
    model = {name: value for name, value in vars(own).items() if name in _FIELDS_OF_THE_MODEL}
    record = replace(
        search,
        **model,
        optimistic=own.metrics,
        procedure=replace(
            search.procedure,
            chosen_model=own.procedure.chosen_model,
            chosen_setting=own.procedure.chosen_setting,
            chosen_on="these",
        ),
        warnings=[
            Notice("chosen-on-these", message),
            *(each for each in search.warnings if each.code not in _NOTICES_OF_THE_MODEL),
            *(each for each in own.warnings if each.code in _NOTICES_OF_THE_MODEL),
        ],
    )
    tables = listed.tables | {"predictions": searched.tables["predictions"]}
    return replace(listed, record=record, tables=tables)
