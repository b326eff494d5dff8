"""New images in a frozen model's terms, and their calls."""

from dataclasses import replace

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.cohort import Cohort
from panelsmith.cohort.images import ImageFile
from panelsmith.model.encoders import BackboneEncoder, Encoder
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.prediction import Prediction, predict
from panelsmith.options.declaration import Options
from panelsmith.options.images import BackboneOptions
from panelsmith.options.new_data import NewData
from panelsmith.options.run import Threads
from panelsmith.prepare.cases import cases_in, with_case_calls


def refuse_unfit_options(model: PanelModel, options: Options) -> None:
    """Refuse the options of images that this model has no use for."""
    asked = options.part(BackboneOptions)
    if not any(isinstance(encoder, BackboneEncoder) for encoder in model.encoders):
        asked.refuse("pretrained", "is for models made with --model pretrained; leave it out.")
    if not any(encoder.outlined for encoder in model.encoders):
        asked.refuse("outlines", "is for models that were trained with it; leave it out.")


def measured_images(model: PanelModel, cohort: Cohort, options: Options) -> Cohort:
    """Give each image the values that the model measures in it."""
    assert model.encoder
    values, images = encoded(model.encoder, cohort, options)
    if model.measures_scores:
        scores = model.scorer.score(np.nan_to_num(values), np.empty((len(images), 0)))
        values = np.where(np.isnan(values[0]), np.nan, np.atleast_2d(scores.T))
    files = (replace(image, values=own) for image, own in zip(images, values.T, strict=True))
    return replace(cohort, images=dict(zip(cohort.samples.index, files, strict=True)))


def encoded(encoder: Encoder, cohort: Cohort, options: Options) -> tuple[Floats, list[ImageFile]]:
    """Give the images' features and their files. One that shows no lesion to call has NaN."""
    from panelsmith.io.images.encoding import encode  # which imports SciPy
    from panelsmith.io.images.outlines import NO_OUTLINE, with_boxes

    ids = cohort.samples.index
    images = with_boxes(cohort, ids) if encoder.outlined else [cohort.images[each] for each in ids]
    values = encode(encoder, images, options.part(BackboneOptions), options.part(Threads).jobs)
    for row in np.flatnonzero(np.isnan(values[0])):
        images[row] = replace(images[row], emptiness=images[row].emptiness or NO_OUTLINE)
    values[:, [bool(image.emptiness) for image in images]] = np.nan
    return values, images


def score_images(model: PanelModel, cohort: Cohort, options: Options) -> Prediction:
    """Call each of the ``measured_images`` and, where the sheet names them, each case.

    Those of an unknown scanner are scored too, with a caution.
    """
    found = predict(model, cohort, allow_shift=True, laboratory=options.part(NewData).laboratory)
    if cases := cases_in(cohort.samples):
        table = with_case_calls(found.table, cases, model.decision, found.scores)
        return replace(found, table=table)
    return found
