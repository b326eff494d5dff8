"""A model that is made of images. No feature is chosen, so there is no panel and no leak."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from panelsmith.arrays import Bools, Floats
from panelsmith.cohort import as_list
from panelsmith.cohort.images import ImageFile
from panelsmith.describe.gallery import Gallery
from panelsmith.describe.validated import Validated
from panelsmith.errors import InputError, listing
from panelsmith.io.images import backbone, encoding
from panelsmith.learners import cnn
from panelsmith.learners.base import Learner
from panelsmith.learners.classes import Together
from panelsmith.learners.lesion import Pretrained
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.screen import Span
from panelsmith.model.encoders import Embedding, Encoder, Pixels
from panelsmith.model.measurement import Profile
from panelsmith.model.panel_model import PanelModel, hashed
from panelsmith.options.commands import PanelOptions
from panelsmith.options.images import Backbone, Network
from panelsmith.outcomes.base import Outcome
from panelsmith.parallel import Pool
from panelsmith.pipeline.source import Described, training_ids
from panelsmith.prepare.stages import Prepared
from panelsmith.results.images import BackboneRun, ImageFindings, NetworkRun

_MODELS = ("pretrained", "cnn")
_NETWORKS = {"default": cnn.DEFAULT, "published": cnn.PUBLISHED}


@dataclass(eq=False)
class Images:
    """``encoders`` holds each model's, once the images have been encoded."""

    options: PanelOptions
    models: list[str]
    encoders: dict[str, Encoder] = field(default_factory=dict)
    unwanted: dict[str, Bools] = field(default_factory=dict)
    max_panel = None
    no_signal = "The model was not shown to do better than {than}; do not rely on it."

    @classmethod
    def of(cls, options: PanelOptions) -> Self:
        options.refuse("markers", "does not apply to images; leave it out.")
        asked: Any = options.model
        names = list(dict.fromkeys(name.lower() for name in as_list(asked)))
        names = names or [name for name in _MODELS if options.given(name)]
        names = names or ["pretrained" if backbone.installed() else "cnn"]
        if unknown := [name for name in names if name not in _MODELS]:
            raise InputError(f"Images take --model pretrained or cnn, not {listing(unknown)}.")
        for name in _MODELS:
            if name not in names:
                options.refuse(name, f"goes with --model {name}.")
        if "cnn" in names:  # each repeat and each permutation trains every network again
            options = replace(
                options, repeats=options.repeats or 1, permutations=options.permutations or 0
            )
        return cls(options, names)

    def learners(self, prepared: Prepared) -> tuple[Prepared, list[Learner]]:
        learners: list[Learner] = []
        blocks: list[Floats] = []
        for name in self.models:
            encoder, values = self._encode(name, _files(prepared))
            self.encoders[name] = encoder
            start = sum(map(len, blocks))
            span = Span(start, start + len(values))
            blocks.append(values)
            if isinstance(encoder, Embedding):
                learners.append(Pretrained(name, span, encoder.channels))
            else:
                learners.append(cnn.Cnn(name, span, self._training()))
        x = Matrix.of(np.vstack(blocks) if len(blocks) > 1 else blocks[0])
        return replace(prepared, problem=replace(prepared.problem, x=x)), learners

    def describe(self, validated: Validated, outcome: Outcome, pool: Pool) -> Described:
        gallery = Gallery(validated, outcome.classes)
        twins, pictures = gallery.twins()
        networks = (one for one in validated.learners if isinstance(one, cnn.Cnn))
        findings = ImageFindings(
            twins=twins,
            twin_pictures=pictures,
            surest=gallery.surest(),
            worst=gallery.worst(),
            network=next((_network_run(validated, one) for one in networks), None),
            backbone=self._backbone_run(validated),
        )
        return Described(images=findings)

    def freeze(self, validated: Validated) -> PanelModel:
        prepared = validated.prepared
        checksums = hashed(image.sha256 for image in _files(prepared))
        return PanelModel(
            learner=validated.shipped.learner.name,
            assay="images",
            platform=None,
            simulated=prepared.data.simulated,
            features=[],
            covariates=[],
            scorer=validated.frozen.scorer,
            decision=validated.shipped.decision,
            encoder=self.encoders[validated.shipped.learner.name],
            profile=Profile([], [], [[]] * prepared.problem.outputs),
            trained_on=sorted({*training_ids(prepared), *checksums}),
        )

    def _training(self) -> cnn.Training:
        asked = self.options.part(Network)
        usual = _NETWORKS[asked.network or "default"]
        return replace(
            usual,
            network=usual.network.sized(asked.image_size or usual.network.size),
            epochs=asked.epochs or usual.epochs,
            batch_size=asked.batch_size or usual.batch_size,
            learning_rate=asked.learning_rate or usual.learning_rate,
        )

    def _encode(self, name: str, images: list[ImageFile]) -> tuple[Encoder, Floats]:
        if name == "cnn":
            pixels = Pixels(self._training().network.size)
            return pixels, encoding.encode(pixels, images)
        asked = self.options.part(Backbone)
        found = backbone.find(asked.backbone or backbone.DEFAULT)
        return found.encoder, encoding.training_views(
            found, images, self.options.jobs, asked.device
        )

    def _backbone_run(self, validated: Validated) -> BackboneRun | None:
        if not isinstance(encoder := self.encoders.get("pretrained"), Embedding):
            return None
        alone = [one for one in validated.learners if isinstance(one, Pretrained)]
        scorer: Any = validated.validation.shipped(alone).freeze().scorer
        return BackboneRun(
            name=encoder.backbone,
            sha256=encoder.sha256,
            n_masks=sum(bool(image.masks) for image in _files(validated.prepared)),
            finds_lesions=bool(getattr(scorer, "scorers", [scorer])[0].finder.any()),
        )


def _files(prepared: Prepared) -> list[ImageFile]:
    return [prepared.cohort.images[sample] for sample in prepared.samples.index]


def _network_run(validated: Validated, learner: cnn.Cnn) -> NetworkRun:
    problem = validated.problem
    nest = validated.validation.nests[0]
    curves = []
    for (fold,) in nest.split.tested:
        rows = nest.split.rows((fold,), fold)
        found = nest.tuned((fold,), [learner]).candidates
        each = dict(enumerate(found.classes)) if isinstance(found, Together) else {1: found}
        for code, trained in each.items():
            assert isinstance(trained, cnn.Trained)
            y = 1.0 * (problem.y[rows] == code)
            curves.append([trained.losses, trained.losses_on(problem.x.rows(rows), y)])
    training = learner.training
    training_loss, held_out_loss = np.mean(curves, axis=0).round(4).tolist()
    return NetworkRun(
        published=training.plain,
        image_size=training.network.size,
        epochs=training.epochs,
        batch_size=training.batch_size,
        learning_rate=training.learning_rate,
        training_loss=training_loss,
        held_out_loss=held_out_loss,
    )
