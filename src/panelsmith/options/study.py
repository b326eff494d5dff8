"""The options of ``inspect`` and ``run``, which stand before every kind of analysis."""

from dataclasses import dataclass

from panelsmith.options.amounts import TargetOptions
from panelsmith.options.classes import Classes
from panelsmith.options.design import DesignOptions, Vouching
from panelsmith.options.fusion import Fusion
from panelsmith.options.reading import Reading
from panelsmith.options.run import Memory, Workers, Writing
from panelsmith.options.survival import FollowUp


@dataclass(frozen=True, kw_only=True)
class InspectOptions(Classes, FollowUp, TargetOptions, DesignOptions, Vouching, Fusion, Reading):
    """How to read the data, and any outcome to try."""


@dataclass(frozen=True, kw_only=True)
class RunOptions(Writing, Workers, Memory):
    """What may differ between two runs of one study file."""
