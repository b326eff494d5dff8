"""Every presenter."""

from typing import Any

from panelsmith.report.presenters.amounts import AmountPresenter, CorrelationPresenter
from panelsmith.report.presenters.base import Presenter
from panelsmith.report.presenters.classes.several import SeveralClassPresenter
from panelsmith.report.presenters.classes.two import TwoClassPresenter
from panelsmith.report.presenters.survival.presenter import SurvivalPresenter
from panelsmith.results.common import Analysis

PRESENTERS: tuple[type[Presenter[Any]], ...] = (
    TwoClassPresenter,
    SeveralClassPresenter,
    SurvivalPresenter,
    AmountPresenter,
    CorrelationPresenter,
)


def presenter_of(record: Analysis) -> Presenter[Any]:
    """Return the presenter of the outcome of a panel, a validation or a scan."""
    return next(found for kind in PRESENTERS if (found := kind.of(record)))
