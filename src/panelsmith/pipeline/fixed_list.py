"""A list of features that was picked from many: its estimate depends on where it was picked."""

from dataclasses import replace

from panelsmith.cohort import Cohort, as_list
from panelsmith.describe.findings import Findings
from panelsmith.describe.validated import FinalFit, Validated
from panelsmith.errors import InputError, Notice
from panelsmith.options.commands import PanelOptions
from panelsmith.pipeline.source import PanelSource
from panelsmith.prepare.features import filter_features, is_wide, source_columns


def require_chosen_on(cohort: Cohort, options: PanelOptions) -> None:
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


def search_options(listed: PanelSource) -> PanelOptions:
    """Return the options of a search among all features for a panel as large as the list."""
    size = listed.prepared.data.n_features
    size = min(size, listed.max_panel or size)
    return replace(listed.options, features=None, max_panel=size, panel_size=None)


def optimistic_findings(
    listed: PanelSource, validated: Validated, final: FinalFit, search: PanelSource
) -> Findings:
    """Keep the list's own cross-validation only as the figure that is labelled optimistic."""
    outcome = listed.outcome
    metrics = outcome.named_metrics(validated.metrics)
    metrics = metrics | outcome.evaluate(validated, final.tuned.decision, {}).metrics
    message = (
        "The listed features were chosen on these samples, so the performance shown is that of a "
        f"nested search for a panel of {search.options.max_panel:,} among all features. The panel "
        "and the saved model are those of the list, which only another cohort can test (validate). "
        "That model's calibration and cut-offs were learned here too, so they are overconfident; "
        "recalibrate learns them again in another cohort."
    )
    return Findings({"optimistic": metrics}, notices=[Notice("chosen-on-these", message)])
