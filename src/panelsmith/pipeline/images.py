"""A model that is made of images. No feature is chosen, so there is no panel and no leak."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from panelsmith.arrays import Floats
from panelsmith.cohort import Cohort, as_list
from panelsmith.cohort.images import ImageFile
from panelsmith.describe.findings import Findings
from panelsmith.describe.gallery import Gallery
from panelsmith.describe.validated import FinalFit, Validated
from panelsmith.errors import InputError, listing
from panelsmith.io.images import backbone, encoding
from panelsmith.learners import cnn
from panelsmith.learners.base import Learner
from panelsmith.learners.classes import ClassCandidates
from panelsmith.learners.lesion import Pretrained
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.screen import Span
from panelsmith.model.encoders import Embedding, Encoder, Pixels
from panelsmith.model.fingerprints import hashed
from panelsmith.model.measurement import Profile
from panelsmith.model.panel_model import PanelModel
from panelsmith.options.commands import PanelOptions
from panelsmith.options.images import BackboneOptions, NetworkOptions
from panelsmith.outcomes.base import Outcome
from panelsmith.parallel import Pool
from panelsmith.pipeline.source import PanelSource, prepare_and_plan, training_ids
from panelsmith.prepare.stages import Prepared
from panelsmith.resampling.task import Problem
from panelsmith.results.images import BackboneRun, ImageFindings, NetworkRun

_MODELS = ("pretrained", "cnn")
_NETWORKS = {"default": cnn.DEFAULT, "published": cnn.PUBLISHED}


@dataclass(frozen=True, eq=False, kw_only=True)
class ImageSource(PanelSource):
    """The source of a model of images.

    ``encoders`` turn an image into each model's input, and ``spans`` say where that input lies
    among the features.
    """

    encoders: dict[str, Encoder]
    spans: dict[str, Span]
    no_signal = "The model was not shown to do better than {than}; do not rely on it."

    @classmethod
    def prepare(cls, cohort: Cohort, outcome: Outcome, options: PanelOptions) -> Self:
        """Prepare the samples, then encode their images for each model."""
        names = model_names(options)
        if "cnn" in names:  # each repeat and each permutation trains every network again
            options = replace(
                options, repeats=options.repeats or 1, permutations=options.permutations or 0
            )
        prepared, plan = prepare_and_plan(cohort, outcome, options)
        encoders = {}
        spans = {}
        blocks: list[Floats] = []
        for name in names:
            encoders[name], values = _encode(name, _files(prepared), options)
            start = sum(map(len, blocks))
            spans[name] = Span(start, start + len(values))
            blocks.append(values)
        x = Matrix.of(np.vstack(blocks) if len(blocks) > 1 else blocks[0])
        prepared = replace(prepared, problem=replace(prepared.problem, x=x))
        return cls(outcome, options, prepared, plan, encoders=encoders, spans=spans)

    def learners(self, problem: Problem) -> list[Learner]:
        learners: list[Learner] = []
        for name, encoder in self.encoders.items():
            if isinstance(encoder, Embedding):
                learners.append(Pretrained(name, self.spans[name], encoder.channels))
            else:
                learners.append(cnn.Cnn(name, self.spans[name], _training(self.options)))
        return learners

    def describe(self, final: FinalFit, frequencies: dict[int, float]) -> Findings:
        return Findings()

    def evaluate(self, validated: Validated, final: FinalFit, pool: Pool) -> Findings:
        gallery = Gallery(validated, self.outcome.classes)
        twins, pictures = gallery.twins()
        networks = (one for one in validated.learners if isinstance(one, cnn.Cnn))
        findings = ImageFindings(
            twins=twins,
            twin_pictures=pictures,
            surest=gallery.surest(),
            worst=gallery.worst(),
            network=next((_network_run(validated, one) for one in networks), None),
            backbone=self._backbone_run(final),
        )
        return Findings({"images": findings})

    def freeze(self, final: FinalFit) -> PanelModel:
        prepared = self.prepared
        checksums = hashed(image.sha256 for image in _files(prepared))
        return PanelModel(
            learner=final.tuned.learner.name,
            assay="images",
            platform=None,
            simulated=prepared.data.simulated,
            features=[],
            covariates=[],
            scorer=final.frozen.scorer,
            decision=final.tuned.decision,
            encoder=self.encoders[final.tuned.learner.name],
            profile=Profile([], [], [[]] * prepared.problem.outputs),
            trained_on=sorted({*training_ids(prepared), *checksums}),
        )

    def _backbone_run(self, final: FinalFit) -> BackboneRun | None:
        """Record the pretrained backbone, if it was among the models."""
        if not isinstance(encoder := self.encoders.get("pretrained"), Embedding):
            return None
        alone = [one for one in final.learners if isinstance(one, Pretrained)]
        scorer: Any = final.fit_best(alone).freeze().scorer
        return BackboneRun(
            name=encoder.backbone,
            sha256=encoder.sha256,
            n_masks=sum(bool(image.masks) for image in _files(self.prepared)),
            finds_lesions=bool(getattr(scorer, "scorers", [scorer])[0].finder.any()),
        )


def model_names(options: PanelOptions) -> list[str]:
    """Name the image models to fit, and refuse the options that none of them uses."""
    options.refuse("markers", "does not apply to images; leave it out.")
    asked: Any = options.model
    names = list(dict.fromkeys(name.lower() for name in as_list(asked)))
    if not names:
        names = [name for name in _MODELS if options.given(name)]
    if not names:
        names = ["pretrained" if backbone.installed() else "cnn"]
    if unknown := [name for name in names if name not in _MODELS]:
        raise InputError(f"Images take --model pretrained or cnn, not {listing(unknown)}.")
    for name in _MODELS:
        if name not in names:
            options.refuse(name, f"goes with --model {name}.")
    return names


def _training(options: PanelOptions) -> cnn.Training:
    """Return the network's training settings, with those that the options override."""
    asked = options.part(NetworkOptions)
    usual = _NETWORKS[asked.network or "default"]
    return replace(
        usual,
        network=usual.network.sized(asked.image_size or usual.network.size),
        epochs=asked.epochs or usual.epochs,
        batch_size=asked.batch_size or usual.batch_size,
        learning_rate=asked.learning_rate or usual.learning_rate,
    )


def _encode(name: str, images: list[ImageFile], options: PanelOptions) -> tuple[Encoder, Floats]:
    """Turn the images into the input of the model ``name``: pixels, or a backbone's features."""
    if name == "cnn":
        pixels = Pixels(_training(options).network.size)
        return pixels, encoding.encode(pixels, images)
    asked = options.part(BackboneOptions)
    found = backbone.find(asked.backbone or backbone.DEFAULT)
    return found.encoder, encoding.training_views(found, images, options.jobs, asked.device)


def _files(prepared: Prepared) -> list[ImageFile]:
    return [prepared.cohort.images[sample] for sample in prepared.samples.index]


def _network_run(validated: Validated, learner: cnn.Cnn) -> NetworkRun:
    """Record the network's settings, and its mean loss curves over the first repeat's folds."""
    problem = validated.problem
    nest = validated.validation.nests[0]
    curves = []
    for (fold,) in nest.split.tested:
        rows = nest.split.rows((fold,), fold)
        found = nest.tuned((fold,), [learner]).candidates
        each = dict(enumerate(found.classes)) if isinstance(found, ClassCandidates) else {1: found}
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
