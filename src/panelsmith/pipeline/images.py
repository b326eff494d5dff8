"""A model that is made of images. No feature is chosen, so there is no panel and no leak."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from panelsmith.arrays import Floats, Ints
from panelsmith.cohort import Cohort, as_list
from panelsmith.cohort.images import ImageFile
from panelsmith.describe.findings import Findings
from panelsmith.describe.gallery import Gallery, twins_of
from panelsmith.describe.validated import FinalFit, Validated
from panelsmith.errors import InputError, listing
from panelsmith.io.images import backbone
from panelsmith.io.images.embedding import Embedder, embedder
from panelsmith.io.images.encoding import encode, lesion_pixels
from panelsmith.io.images.outlines import OUTLINED, outline_of, with_boxes
from panelsmith.learners import cnn
from panelsmith.learners.base import Learner
from panelsmith.learners.classes import ClassCandidates
from panelsmith.learners.lesion import Pretrained
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.screen import Span
from panelsmith.learners.transforms.base import transformed
from panelsmith.learners.transforms.components import Encoding
from panelsmith.model.encoders import Encoder, Pixels, RegionMeans
from panelsmith.model.fingerprints import hashed
from panelsmith.model.lesion import (
    SHAPES,
    Window,
    close_up,
    lesion_probability,
    lesion_shares,
    likeliest_lesion,
    sharpened,
)
from panelsmith.model.measurement import Profile
from panelsmith.model.network import NetworkScorer, scaled_to_peak
from panelsmith.model.panel_model import PanelModel
from panelsmith.model.population import Population
from panelsmith.model.scorers import DenseScorer
from panelsmith.options.commands import PanelOptions
from panelsmith.options.images import BackboneOptions, NetworkOptions
from panelsmith.outcomes.base import Outcome
from panelsmith.parallel import Pool
from panelsmith.pipeline.laboratories import with_laboratories
from panelsmith.pipeline.source import PanelSource, prepare_and_plan, training_ids
from panelsmith.prepare.images import (
    FixedEncoding,
    backbone_encoding,
    outlined_if_asked,
    with_backbone_features,
)
from panelsmith.prepare.planning import Plan
from panelsmith.resampling.nesting import ALL_ROWS
from panelsmith.resampling.task import Problem
from panelsmith.results.images import BackboneRun, ImageFindings, NetworkRun, ShapeFeature

_MODELS = ("pretrained", "cnn")  # in the order of their features
_OUTLINE_GRID = 32, 32  # on which the report shows one
_NETWORKS = {"default": cnn.DEFAULT, "published": cnn.PUBLISHED}


@dataclass(frozen=True, eq=False, kw_only=True)
class ImageSource(PanelSource):
    """The source of a model of images.

    ``images`` follows the rows. ``encodings`` turn them into each model's input, and ``spans`` say
    where that input lies among the features.
    """

    images: list[ImageFile]
    encodings: dict[str, Encoding]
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
        outcome = outlined_if_asked(cohort, outcome, options)
        prepared, plan = prepare_and_plan(cohort, outcome, options)
        images = with_boxes(cohort, prepared.samples.index)

        encodings = {}
        blocks = {}
        if "pretrained" in names:
            encodings["pretrained"] = backbone_encoding(images, options, _training_sets(plan))
            blocks["pretrained"] = encodings["pretrained"].learned_from(_all_rows(images))[1]
        if "cnn" in names:
            encodings["cnn"], blocks["cnn"] = _for_network(images, options)
        spans: dict[str, Span] = {}
        for name, block in blocks.items():
            start = sum(span.top for span in spans.values())
            spans[name] = Span(start, start + len(block))

        x = Matrix.of(np.vstack(list(blocks.values())))
        problem = replace(prepared.problem, x=x, transforms=(), adaptable=None)
        if "pretrained" in names:
            problem = with_backbone_features(problem, encodings["pretrained"], images)
        if plan.kind == "study" and problem.adapts:
            plan = replace(plan, splits=[replace(split, by_study=True) for split in plan.splits])
        prepared = replace(prepared, problem=problem)
        in_order = {name: encodings[name] for name in names}
        return cls(outcome, options, prepared, plan, images=images, encodings=in_order, spans=spans)

    def learners(self, problem: Problem) -> list[Learner]:
        learners: list[Learner] = []
        for name in self.encodings:
            if isinstance(encoder := self._encoder(name), RegionMeans):
                learners.append(Pretrained(name, self.spans[name], encoder.n_shapes))
            else:
                learners.append(cnn.Cnn(name, self.spans[name], _training(self.options)))
        return learners

    def describe(self, final: FinalFit, frequencies: dict[int, float]) -> Findings:
        return Findings()

    def evaluate(self, validated: Validated, final: FinalFit, pool: Pool) -> Findings:
        with ExitStack() as stack:
            mapper = partial(self._map, validated, cache(partial(self._embedder, stack)))
            gallery = Gallery(validated, self.outcome.classes, mapper)
            surest = gallery.surest()
            worst = gallery.worst()
        twins, pictures = twins_of(validated, self.outcome.classes)
        networks = (one for one in validated.learners if isinstance(one, cnn.Cnn))
        shipped = self._encoder(final.tuned.learner.name)
        findings = ImageFindings(
            twins=twins,
            twin_pictures=pictures,
            surest=surest,
            worst=worst,
            network=next((_network_run(validated, one, self._n_masks) for one in networks), None),
            backbone=self._backbone_run(),
            erased=shipped.erased,
            outlined=shipped.outlined,
            shapes=self._shapes(),
        )
        return Findings({"images": findings}, notices=[OUTLINED] if shipped.outlined else [])

    def freeze(self, final: FinalFit) -> PanelModel:
        prepared = self.prepared
        checksums = hashed(image.sha256 for image in self.images)
        model = PanelModel(
            learner=final.tuned.learner.name,
            assay="images",
            platform=None,
            simulated=prepared.data.simulated,
            features=[],
            covariates=[],
            scorer=final.frozen.scorer,
            decision=final.tuned.decision,
            encoder=self._encoder(final.tuned.learner.name),
            profile=Profile([], [], [[]] * prepared.problem.outputs),
            trained_on=sorted({*training_ids(prepared), *checksums}),
        )
        problem = prepared.problem
        if model.measures_scores:
            rows, scores = final.tuned.inner  # those of training images would be too far apart
            values = np.atleast_2d(scores.T).astype(float)
            classes = prepared.strata[rows]
            population = Population.learn(np.arange(len(values)), values, classes, of_outcome=True)
            return replace(model, population=replace(population, judges=False))
        seen = replace(prepared, transformed=transformed(problem.transforms, problem.x))
        return with_laboratories(model, seen, final.frozen)

    def _encoder(self, name: str, training: Ints | None = None) -> Encoder:
        """Give a model's encoder, as some rows teach it; by default as it ships."""
        rows = _all_rows(self.images) if training is None else training
        return self.encodings[name].learned_from(rows)[0]

    @property
    def _n_masks(self) -> int:
        return sum(bool(image.masks or image.box) for image in self.images)

    def _embedder(self, stack: ExitStack) -> Embedder:
        encoder = self._encoder("pretrained")
        assert isinstance(encoder, RegionMeans)
        asked = self.options.part(BackboneOptions)
        found = backbone.find(asked.backbone or backbone.DEFAULT)
        made = embedder(found, encoder.layers, erased=encoder.erased, device=asked.device)
        return stack.enter_context(made)

    def _map(
        self,
        validated: Validated,
        embed: Callable[[], Embedder],
        row: int,
        fold: int,
        features: Ints,
        scorer: NetworkScorer | DenseScorer,
    ) -> tuple[Floats, Window | None]:
        """Map where a fold's model looked in an image, and give the frame of its close-up."""
        image = self.images[row]
        name = validated.fold_models[0, fold].learner.name
        encoder = self._encoder(name, self.plan.splits[0].training((fold,)))
        if encoder.outlined:
            outline = outline_of(image)
            assert outline
            shares = lesion_shares(outline.inside, _OUTLINE_GRID, image.size)
            return shares, close_up(outline.inside, image.size)
        if isinstance(scorer, NetworkScorer):
            return scorer.maps(validated.problem.x.rows(np.array([row])).raw(features))[0], None
        assert isinstance(encoder, RegionMeans)
        patches = embed().whole(image).astype(np.float32)
        if encoder.finder is None:
            parts = patches @ scorer.weights
            return scaled_to_peak((parts - np.median(parts))[None])[0], None
        probability = lesion_probability(patches, encoder.finder)
        window = close_up(likeliest_lesion(probability), image.size, snapped=True)
        return sharpened(probability), window

    def _backbone_run(self) -> BackboneRun | None:
        """Record the pretrained backbone, if it was among the models."""
        if "pretrained" not in self.encodings:
            return None
        encoder = self._encoder("pretrained")
        assert isinstance(encoder, RegionMeans)
        return BackboneRun(
            name=encoder.backbone,
            sha256=encoder.sha256,
            n_masks=self._n_masks,
            finds_lesions=encoder.finder is not None,
        )

    def _shapes(self) -> list[ShapeFeature]:
        """Give the median in each class of the shape features that the outlines had."""
        if "pretrained" not in self.encodings:
            return []
        encoder, values = self.encodings["pretrained"].learned_from(_all_rows(self.images))
        if not (isinstance(encoder, RegionMeans) and encoder.shapes):
            return []
        table = pd.DataFrame(values[-len(SHAPES) :].T, columns=list(SHAPES), dtype=float)
        medians = table.groupby(np.array(self.outcome.classes)[self.prepared.strata]).median()
        return [
            ShapeFeature(name, measure, medians[name].dropna().to_dict())
            for name, measure in SHAPES.items()
            if medians[name].notna().any()
        ]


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


def _for_network(images: list[ImageFile], options: PanelOptions) -> tuple[Encoding, Floats]:
    """Encode the images as pixels; also give those pixels followed by their shares of lesion."""
    training = _training(options)
    asked = options.part(BackboneOptions)
    erased = not (training.plain or options.part(NetworkOptions).keep_marks)
    encoder = Pixels(training.network.size, erased, asked.outlines)
    pixels = encode(encoder, images, asked, options.jobs)
    masks = (
        np.zeros_like(pixels) if training.plain else lesion_pixels(encoder, images, options.jobs)
    )
    return FixedEncoding(encoder, pixels), np.vstack([pixels, masks])


def _all_rows(images: list[ImageFile]) -> Ints:
    return np.arange(len(images))


def _training_sets(plan: Plan) -> list[Ints]:
    """List the rows of every training set that the validation will fit."""
    return [
        split.training(left_out)
        for split in plan.splits
        for left_out in split.needed([*split.tested, ALL_ROWS])
    ]


def _network_run(validated: Validated, learner: cnn.Cnn, n_masks: int) -> NetworkRun:
    """Record the network's settings, and its mean loss curves over the first repeat's folds."""
    problem = validated.problem
    nest = validated.validation.nests[0]
    curves = []
    for (fold,) in nest.split.tested:
        rows = nest.split.rows((fold,), fold)
        found = nest.tuned((fold,), [learner]).candidates
        each = dict(enumerate(found.classes)) if isinstance(found, ClassCandidates) else {1: found}
        for code, trained in each.items():
            assert isinstance(trained, cnn.TrainedNetwork)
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
        optimiser="Muon",
        n_masks=0 if training.plain else n_masks,
    )
