"""The options that one cohort may have for itself, and how they lie over those of the analysis."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from panelsmith.options.amounts import TargetOptions
from panelsmith.options.classes import Classes
from panelsmith.options.declaration import Group, as_items
from panelsmith.options.design import DesignOptions
from panelsmith.options.methylation import SiteOptions
from panelsmith.options.reading import LayoutOptions, Scale, Selection
from panelsmith.options.survival import FollowUp

_GROUPS = (Selection, LayoutOptions, Scale, SiteOptions, Classes, FollowUp, TargetOptions)
_OF_ALL = ("lengths", "to")  # these bring the cohorts to one unit
OWN_OPTIONS = {
    each.name: each for group in _GROUPS for each in group.declared() if each.name not in _OF_ALL
} | {each.name: each for each in DesignOptions.declared() if each.name in ("group", "batch")}

# A cohort that gives the key names its outcome in another way than these shared options do.
_DISPLACES = {
    "endpoint": ("time", "event", "censored", "start", "event_value"),
    "time": ("endpoint",),
    "event": ("endpoint", "censored"),
    "censored": ("endpoint", "event", "event_value"),
    "positive": ("negative",),
}


def laid_over(shared: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """Combine options by name. A cohort's own value wins, but repeatable options add up."""
    merged = dict(shared)
    for name in own:
        for other in _DISPLACES.get(name, ()):
            if merged.get(other) != "rest":
                merged.pop(other, None)
    for name, value in own.items():
        if name in OWN_OPTIONS and OWN_OPTIONS[name].option.repeatable:
            value = [*as_items(value), *as_items(shared.get(name))]
        elif name == "assay":  # NAME=KIND is for a further data type
            rules = ",".join(as_items(shared.get(name))).split(",")
            value = ",".join([*as_items(value), *(rule for rule in rules if "=" in rule)])
        merged[name] = value
    return merged


def with_own(shared: Group, own: Mapping[str, Any]) -> Group:
    """The options as they hold for one cohort. Those that the group lacks are passed over."""
    merged = laid_over(vars(shared), own)
    return replace(shared, **{name: merged.get(name) for name in vars(shared)})
