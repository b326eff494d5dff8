"""The groups of options that each command takes."""

from dataclasses import dataclass

from panelsmith.options.amounts import Intervals, TargetOptions
from panelsmith.options.classes import Classes, Decisions, Origins, PopulationOptions
from panelsmith.options.comparing import Comparing
from panelsmith.options.design import DesignOptions, Vouching
from panelsmith.options.features import Contrast, Features, ProbeOptions, ReferenceGenes
from panelsmith.options.fusion import Fusion
from panelsmith.options.images import BackboneOptions, NetworkOptions
from panelsmith.options.methylation import RegionMarkers, RegionScan
from panelsmith.options.model import Modelling, Priors, SubsetRanking, Updating
from panelsmith.options.new_data import Adapting, NewData, PatientPages, TimeUnits
from panelsmith.options.reading import Reading
from panelsmith.options.run import Running, Threads, Writing
from panelsmith.options.survival import FollowUp, Horizon, Strata
from panelsmith.options.validation import (
    DilutionOptions,
    FixedList,
    Rediscovering,
    Resampling,
    Subgroups,
    Views,
)


@dataclass(frozen=True, kw_only=True)
class ReportOptions(Vouching, Fusion, Reading, Writing, Running):
    """What every command takes that ends in a report."""


@dataclass(frozen=True, kw_only=True)
class AnalysisOptions(DesignOptions, ProbeOptions, ReportOptions):
    """What every command takes that sets features against an outcome."""


@dataclass(frozen=True, kw_only=True)
class AdaptOptions(Adapting, ReportOptions, BackboneOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class Scope(Features, AnalysisOptions):
    """What every command takes that learns from the features."""


@dataclass(frozen=True, kw_only=True)
class PanelOptions(Modelling, Resampling, FixedList, Subgroups, Views, RegionMarkers, Scope):
    """What every command takes that builds a panel. None is a default that the data decides."""


@dataclass(frozen=True, kw_only=True)
class ClassifyOptions(
    Classes, Origins, Decisions, Priors, Contrast, PanelOptions, BackboneOptions, NetworkOptions
):
    required = ("label",)


@dataclass(frozen=True, kw_only=True)
class SurvivalOptions(FollowUp, Strata, Horizon, SubsetRanking, PanelOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class RegressOptions(TargetOptions, Intervals, PanelOptions):
    required = ("target",)


@dataclass(frozen=True, kw_only=True)
class ScanOptions(RegionScan, Classes, FollowUp, TargetOptions, Scope):
    pass


@dataclass(frozen=True, kw_only=True)
class ValidateOptions(
    Classes,
    FollowUp,
    TargetOptions,
    Horizon,
    Comparing,
    PopulationOptions,
    Rediscovering,
    NewData,
    TimeUnits,
    Subgroups,
    DilutionOptions,
    AnalysisOptions,
    BackboneOptions,
):
    pass


@dataclass(frozen=True, kw_only=True)
class RecalibrateOptions(
    Updating,
    Classes,
    Decisions,
    FollowUp,
    TargetOptions,
    Horizon,
    Resampling,
    NewData,
    TimeUnits,
    ReferenceGenes,
    Subgroups,
    AnalysisOptions,
    BackboneOptions,
):
    pass


@dataclass(frozen=True, kw_only=True)
class ScoringOptions(Horizon, Vouching, NewData, Fusion, Reading, BackboneOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class PredictOptions(PatientPages, ScoringOptions, Writing):
    pass


@dataclass(frozen=True, kw_only=True)
class ConvertOptions(Reading, Writing):
    required = ("out",)


@dataclass(frozen=True, kw_only=True)
class DemoOptions(Writing, Threads):
    pass
