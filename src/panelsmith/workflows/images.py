"""``classify`` on images: the same validation, of other features and learners."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.cohort import as_list
from panelsmith.cohort.images import ImageFile
from panelsmith.errors import InputError, listing
from panelsmith.io.images import backbone, encoding
from panelsmith.learners import cnn
from panelsmith.learners.base import Learner
from panelsmith.learners.classes import Together
from panelsmith.learners.lesion import Pretrained
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.screen import Span
from panelsmith.model.encoders import Embedding, Encoder, Pixels
from panelsmith.model.network import MAX_SIZE, MIN_SIZE
from panelsmith.model.panel_model import PanelModel, Profile, hashed
from panelsmith.parallel import Pool
from panelsmith.results.images import BackboneRun, ImageFindings, NetworkRun
from panelsmith.validation.estimate import Metrics
from panelsmith.workflows.gallery import Gallery
from panelsmith.workflows.options import Options, flag
from panelsmith.workflows.panel import PanelRun
from panelsmith.workflows.planning import Plan
from panelsmith.workflows.preparation import Prepared

_NETWORKS = {"default": cnn.DEFAULT, "published": cnn.PUBLISHED}
_OWN_OPTIONS = {
    "pretrained": ("backbone",),
    "cnn": ("network", "image_size", "epochs", "batch_size", "learning_rate"),
}
_MARKER_OPTIONS = {
    *("features", "features_in", "covariates", "annotation", "keep_masked", "harmonize", "umap"),
    *("top", "fdr", "min_delta", "background", "max_panel", "c", "prior"),
}


@dataclass(frozen=True, kw_only=True)
class ImageOptions(Options):
    takes_images = True

    backbone: Any = None
    network: str | None = None
    image_size: int | None = None
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._whole("image_size", MIN_SIZE, MAX_SIZE)
        self._whole("epochs", 1, 1_000)
        self._whole("batch_size", 1)
        rate: Any = self.learning_rate
        if rate is not None and not (isinstance(rate, Real) and 0 < float(rate) <= 10):
            raise InputError(f"--learning-rate must lie above 0, up to 10; got {rate!r}.")
        if self.network not in (None, *_NETWORKS):
            raise InputError(f"--network must be default or published; got {self.network!r}.")

    def refuse_image_options(self) -> None:
        """For data of any other kind."""
        if given := self._given(*_OWN_OPTIONS["pretrained"], *_OWN_OPTIONS["cnn"]):
            raise InputError(f"{given[0]} is for images, and the data is not a folder of them.")

    def for_images(self) -> "ImageOptions":
        """With ``model`` as a list of names, and the defaults that follow from them."""
        if given := self._given(*_MARKER_OPTIONS):
            raise InputError(f"{given[0]} does not apply to images; leave it out.")
        names = [name.lower() for name in as_list(self.model)]
        if not names:
            names = [name for name, own in _OWN_OPTIONS.items() if self._given(*own)]
            names = names or ["pretrained" if backbone.installed() else "cnn"]
        if unknown := [name for name in names if name not in _OWN_OPTIONS]:
            raise InputError(f"Images take --model pretrained or cnn, not {listing(unknown)}.")
        for name, own in _OWN_OPTIONS.items():
            if name not in names and (given := self._given(*own)):
                raise InputError(f"{given[0]} goes with --model {name}.")
        chosen = replace(self, model=list(dict.fromkeys(names)))
        if "cnn" not in names:
            return chosen
        # Each repeat and each permutation trains every network again.
        return replace(chosen, repeats=self.repeats or 1, permutations=self.permutations or 0)

    def training(self) -> cnn.Training:
        usual = _NETWORKS[self.network or "default"]
        return replace(
            usual,
            network=usual.network.sized(self.image_size or usual.network.size),
            epochs=self.epochs or usual.epochs,
            batch_size=self.batch_size or usual.batch_size,
            learning_rate=self.learning_rate or usual.learning_rate,
        )

    def _given(self, *names: str) -> list[str]:
        own = (field.name for field in fields(self) if field.name in names)
        return [flag(name) for name in own if getattr(self, name) not in (None, False)]


class ImageRun(PanelRun):
    """No feature is chosen, so there is no panel to describe, and no leak to warn of."""

    def __init__(self, prepared: Prepared, plan: Plan, options: ImageOptions, pool: Pool) -> None:
        self.images = [prepared.cohort.images[sample] for sample in prepared.samples.index]
        self.encoders: dict[str, Encoder] = {}
        learners, blocks = list[Learner](), list[Floats]()
        for name in options.model:
            self.encoders[name], values = _features(name, self.images, options)
            start = sum(map(len, blocks))
            span, encoder = Span(start, start + len(values)), self.encoders[name]
            blocks.append(values)
            learners.append(
                Pretrained(name, span, encoder.channels)
                if isinstance(encoder, Embedding)
                else cnn.Cnn(name, span, options.training())
            )
        x = Matrix.of(np.vstack(blocks) if len(blocks) > 1 else blocks[0])
        prepared = replace(prepared, problem=replace(prepared.problem, x=x))
        super().__init__(prepared, plan, learners, options, pool)

    @cached_property
    def frequencies(self) -> dict[int, float]:
        return {}

    def model(self) -> PanelModel:
        checksums = [image.sha256 for image in self.images]
        return PanelModel(
            learner=self.shipped.learner.name,
            assay="images",
            platform=None,
            simulated=self.prepared.data.simulated,
            features=[],
            covariates=[],
            scorer=self.frozen.scorer,
            decision=self.shipped.decision,
            encoder=self.encoders[self.shipped.learner.name],
            profile=Profile([], [], [[]] * self.problem.outputs),
            trained_on=sorted({*self._trained_on(), *hashed(checksums)}),
        )

    def findings(self, classes: list[str]) -> ImageFindings:
        gallery = Gallery(self, classes)
        twins, pictures = gallery.twins()
        return ImageFindings(
            twins=twins,
            twin_pictures=pictures,
            surest=gallery.surest(),
            worst=gallery.worst(),
            network=next((self._network(n) for n in self.learners if isinstance(n, cnn.Cnn)), None),
            backbone=self._backbone(),
        )

    def _optimistic(self) -> Metrics:
        return {}

    def _backbone(self) -> BackboneRun | None:
        if not isinstance(encoder := self.encoders.get("pretrained"), Embedding):
            return None
        alone = [one for one in self.learners if isinstance(one, Pretrained)]
        scorer: Any = self.validation.shipped(alone).freeze().scorer
        return BackboneRun(
            name=encoder.backbone,
            sha256=encoder.sha256,
            n_masks=sum(bool(image.masks) for image in self.images),
            finds_lesions=bool(getattr(scorer, "scorers", [scorer])[0].finder.any()),
        )

    def _network(self, learner: cnn.Cnn) -> NetworkRun:
        nest, curves = self.validation.nests[0], []
        for (fold,) in nest.split.tested:
            rows, found = nest.split.rows((fold,), fold), nest.tuned((fold,), [learner]).candidates
            each = dict(enumerate(found.classes)) if isinstance(found, Together) else {1: found}
            for code, trained in each.items():
                assert isinstance(trained, cnn.Trained)
                y = 1.0 * (self.problem.y[rows] == code)
                curves.append([trained.losses, trained.losses_on(self.problem.x.rows(rows), y)])
        training, losses = learner.training, np.mean(curves, axis=0).round(4).tolist()
        return NetworkRun(
            published=training.plain,
            image_size=training.network.size,
            epochs=training.epochs,
            batch_size=training.batch_size,
            learning_rate=training.learning_rate,
            training_loss=losses[0],
            held_out_loss=losses[1],
        )


def _features(name: str, images: list[ImageFile], options: ImageOptions) -> tuple[Encoder, Floats]:
    if name == "cnn":
        pixels = Pixels(options.training().network.size)
        return pixels, encoding.encode(pixels, images)
    found = backbone.find(options.backbone or backbone.DEFAULT)
    return found.encoder, encoding.training_views(found, images, options.jobs)
