"""Small cancer marker panels whose reported performance holds on new patients."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from panelsmith.errors import InputError, NotEstimableError
from panelsmith.version import __version__

if TYPE_CHECKING:
    from panelsmith.api.analyses import classify, scan, survival
    from panelsmith.api.data import convert, fetch, inspect, read
    from panelsmith.api.demo import demo
    from panelsmith.api.estimators import PanelClassifier, PanelCox
    from panelsmith.api.models import Model, load_model, predict
    from panelsmith.api.result import Result, load_result
    from panelsmith.api.validate import validate
    from panelsmith.cohort import Cohort

# Names load on first use, so that the command line starts without NumPy, numba or pandas.
_HOMES = {
    "api.analyses": ("classify", "scan", "survival"),
    "api.data": ("convert", "fetch", "inspect", "read"),
    "api.demo": ("demo",),
    "api.estimators": ("PanelClassifier", "PanelCox"),
    "api.models": ("Model", "load_model", "predict"),
    "api.result": ("Result", "load_result"),
    "api.validate": ("validate",),
    "cohort": ("Cohort",),
}

__all__ = [
    "Cohort", "InputError", "Model", "NotEstimableError", "PanelClassifier", "PanelCox", "Result",
    "__version__", "classify", "convert", "demo", "fetch", "inspect", "load_model", "load_result",
    "predict", "read", "scan", "survival", "validate",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"panelsmith.{module}"), name)
    raise AttributeError(f"module 'panelsmith' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
