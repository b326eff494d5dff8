"""A frozen model on a cohort of any kind: images are first encoded as they were in training."""

from panelsmith import assays
from panelsmith.cohort import Cohort
from panelsmith.errors import InputError
from panelsmith.model.encoders import Embedding
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.prediction import Prediction, predict
from panelsmith.options.types import Location


def score(
    model: PanelModel, cohort: Cohort, backbone: Location | None, jobs: int | None = None
) -> Prediction:
    if backbone and not isinstance(model.encoder, Embedding):
        raise InputError("--backbone is for models made with --model pretrained; leave it out.")
    if (model.encoder is not None) != (assays.of(cohort).pictured):
        raise InputError(
            f"The model takes {assays.of(model).noun}, but the data holds {assays.of(cohort).noun}."
        )
    if model.encoder is None:
        return predict(model, cohort)
    from panelsmith.io.images.encoding import encode

    images = [cohort.images[sample] for sample in cohort.samples.index]
    return predict(model, cohort, encode(model.encoder, images, backbone, jobs))
