"""A frozen model on a cohort of any kind: images are first encoded as they were in training."""

from panelsmith import assays
from panelsmith.cohort import Cohort
from panelsmith.errors import InputError
from panelsmith.model.encoders import Embedding
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.prediction import Prediction, predict
from panelsmith.options.declaration import Options
from panelsmith.options.images import Backbone
from panelsmith.options.new_data import NewData
from panelsmith.options.run import Threads


def score(model: PanelModel, cohort: Cohort, options: Options) -> Prediction:
    if not isinstance(model.encoder, Embedding):
        why = "is for models made with --model pretrained; leave it out."
        options.part(Backbone).refuse("pretrained", why)
    if (model.encoder is not None) != (assays.of(cohort).pictured):
        raise InputError(
            f"The model takes {assays.of(model).noun}, but the data holds {assays.of(cohort).noun}."
        )
    if model.encoder is None:
        return predict(model, cohort, allow_shift=options.part(NewData).allow_shift)
    options.part(NewData).refuse("markers", "is for markers, and this is a model of images.")
    from panelsmith.io.images.encoding import encode

    images = [cohort.images[sample] for sample in cohort.samples.index]
    encoded = encode(model.encoder, images, options.part(Backbone), options.part(Threads).jobs)
    return predict(model, cohort, encoded)
