"""Images beside other data types: a few components take the place of their thumbnails."""

from dataclasses import replace

import numpy as np
import pandas as pd

from panelsmith.errors import InputError
from panelsmith.io.images import backbone
from panelsmith.io.images.encoding import encode
from panelsmith.io.images.outlines import with_boxes
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.transforms.base import transformed
from panelsmith.learners.transforms.components import N_COMPONENTS, Components
from panelsmith.model.encoders import Pixels
from panelsmith.model.projection import component_ids
from panelsmith.options.commands import PanelOptions, Scope
from panelsmith.options.images import BackboneOptions, NetworkOptions
from panelsmith.prepare.images import FixedEncoding, backbone_encoding
from panelsmith.prepare.stages import Prepared

_SIDE = 32  # pixels; leading components hold only an image's coarse layout


def as_components(part: Prepared, scope: Scope) -> Prepared:
    """Replace images by principal components, of a backbone's features or else of the pixels."""
    if not isinstance(scope, PanelOptions):
        raise InputError("Images have no features to test one by one; classify takes them.")
    images = with_boxes(part.cohort, part.samples.index)
    asked = scope.part(BackboneOptions)
    if asked.given("pretrained") or backbone.installed():
        encoding = backbone_encoding(images, scope)
    else:
        erased = not scope.part(NetworkOptions).keep_marks
        pixels = Pixels(_SIDE, erased, asked.outlines)
        encoding = FixedEncoding(pixels, encode(pixels, images, asked, scope.jobs))

    # The values exist only once a training set has been given, so these hold their places.
    empty = np.zeros((N_COMPONENTS, len(part.cohort.samples)), np.float32)
    features = pd.DataFrame(index=pd.Index(component_ids(N_COMPONENTS), dtype=object))
    x = Matrix.of(empty[:, : len(images)])
    transforms = (Components(encoding),)
    return replace(
        part,
        cohort=replace(part.cohort, values=empty, features=features),
        problem=replace(part.problem, x=x, transforms=transforms),
        transformed=transformed(transforms, x),
        data=replace(part.data, n_features=N_COMPONENTS),
    )
