"""Images as features. Where lesions must be found, each training set has its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar

import msgspec
import numpy as np

from panelsmith.arrays import Bools, Floats, Ints
from panelsmith.cohort import Cohort
from panelsmith.cohort.images import ImageFile
from panelsmith.errors import NotEstimableError
from panelsmith.io import limits
from panelsmith.io.images import backbone as backbones
from panelsmith.io.images import marks
from panelsmith.io.images.backbone import Backbone
from panelsmith.io.images.embedding import Embedder, embedder
from panelsmith.io.images.encoding import encode_with, for_each, region_means
from panelsmith.io.images.outlines import (
    HOW_TO_OUTLINE,
    NO_OUTLINE,
    all_lesions,
    outline_of,
    with_boxes,
)
from panelsmith.learners.lesion import PatchSample, fit_finder
from panelsmith.learners.matrix import Matrix
from panelsmith.learners.transforms.base import Learned, Transform
from panelsmith.learners.transforms.components import Encoding
from panelsmith.learners.transforms.study_scales import StudyScaling
from panelsmith.model.encoders import LATER_LAYERS, MIDDLE_LAYERS, Encoder, RegionMeans
from panelsmith.model.lesion import lesion_shares
from panelsmith.options.commands import PanelOptions
from panelsmith.options.declaration import Options
from panelsmith.options.images import BackboneOptions, NetworkOptions
from panelsmith.prepare.outcome import Observed
from panelsmith.resampling.task import Problem

Kind = TypeVar("Kind", bound=Observed)

_LEAST_LESIONS = 5  # marked ones, from which a finder can be learned
_PATCHES = 256  # of a whole image, roughly
# Of the difference between images with and without marks, the share that is taken out. The rest
# keeps a model possible where marks coincide with the class.
_LEVELLED = 0.9


def outlined_if_asked(cohort: Cohort, outcome: Kind, options: Options) -> Kind:
    """With ``--outlines``, leave out the samples on whose image no lesion is marked."""
    if not (cohort.images and options.part(BackboneOptions).outlines):
        return outcome
    ids = outcome.sheet.samples.index.intersection(cohort.samples.index)
    lacking = [outline_of(image) is None for image in with_boxes(cohort, ids)]
    remedy = f"{HOW_TO_OUTLINE} Images without a lesion need a model without --outlines."
    return outcome.losing(ids[lacking], NO_OUTLINE, remedy)


@dataclass(frozen=True, eq=False)
class FixedEncoding:
    """Features that no training set changes."""

    encoder: Encoder
    values: Floats

    def learned_from(self, training: Ints) -> tuple[Encoder, Floats]:
        return self.encoder, self.values


@dataclass(frozen=True, eq=False)
class PlannedEncoding:
    """The features of each of the training sets that an analysis will use, by their rows."""

    by_rows: Mapping[bytes, tuple[Encoder, Floats]]

    def learned_from(self, training: Ints) -> tuple[Encoder, Floats]:
        """Look a training set up. Any other would need close-ups that were never embedded."""
        if (key := _key_of_rows(training)) not in self.by_rows:
            raise NotEstimableError("No lesion finder was learned from these images alone.")
        return self.by_rows[key]


@dataclass(frozen=True, eq=False)
class LesionSearch:
    """Each image's patches, and the sample of them that its mask labels, if it has one."""

    encoder: RegionMeans
    images: Sequence[ImageFile]
    patches: Sequence[Floats]
    samples: Sequence[PatchSample | None]

    def learned_from(self, training: Ints) -> tuple[Encoder, Floats]:
        """Pool over the lesions that a training set's finder sees, without close-ups."""
        encoder = self._with_finder(training)
        pairs = zip(self.images, self.patches, strict=True)
        return encoder, np.vstack([region_means([encoder], *pair, None) for pair in pairs]).T

    def planned(self, training_sets: Sequence[Ints], embed: Embedder, jobs: int | None) -> Encoding:
        """Find every lesion with each set's finder, and embed each close-up that one asks for."""
        sets = {_key_of_rows(rows): rows for rows in training_sets}
        encoders = for_each(
            self._with_finder, list(sets.values()), "Learning to find lesions", jobs
        )
        values = np.empty((len(sets), encoders[0].n_features, len(self.images)), np.float32)

        def look(row: int) -> None:
            values[:, :, row] = region_means(encoders, self.images[row], self.patches[row], embed)

        doing = f"Looking closely at {len(self.images):,} images"
        for_each(look, range(len(self.images)), doing, jobs)
        return PlannedEncoding(dict(zip(sets, zip(encoders, values, strict=True), strict=True)))

    def _with_finder(self, training: Ints) -> RegionMeans:
        samples = [sample for row in training if (sample := self.samples[row])]
        finder = fit_finder(samples, self.encoder.channels)
        return msgspec.structs.replace(self.encoder, finder=finder)


def backbone_encoding(
    images: Sequence[ImageFile], options: PanelOptions, training_sets: Sequence[Ints] | None = None
) -> Encoding:
    """Encode images by a backbone: with their outlines, with lesions that are found, or whole.

    Where the ``training_sets`` are not known ahead, the features are to stand beside other data
    types. They then have no shapes, and lesions that are found get no close-up.
    """
    asked = options.part(BackboneOptions)
    backbone = backbones.find(asked.backbone or backbones.DEFAULT)
    erased = not options.part(NetworkOptions).keep_marks
    alone = training_sets is not None
    named = backbone.name, backbone.sha256
    channels = backbone.channels(MIDDLE_LAYERS)
    if asked.outlines:
        encoder = RegionMeans(*named, channels, erased, outlined=True, close_up=True, shapes=alone)
    elif _has_lesions(images):
        finder = np.zeros(channels + 1, np.float32)
        encoder = RegionMeans(*named, channels, erased, finder=finder, close_up=alone)
        return _searched(backbone, encoder, images, options, training_sets)
    else:
        encoder = RegionMeans(*named, backbone.channels(LATER_LAYERS), erased)
    return FixedEncoding(
        encoder, encode_with(backbone, encoder, images, asked.device, options.jobs)
    )


def _has_lesions(images: Sequence[ImageFile]) -> bool:
    outlined = filter(None, map(outline_of, images))
    return len(list(islice(outlined, _LEAST_LESIONS))) == _LEAST_LESIONS


def _searched(
    backbone: Backbone,
    encoder: RegionMeans,
    images: Sequence[ImageFile],
    options: PanelOptions,
    training_sets: Sequence[Ints] | None,
) -> Encoding:
    """Embed the whole images, and then their close-ups if the training sets are known."""
    an_image = 3 * _PATCHES * encoder.channels + 4 * len(training_sets or ()) * encoder.n_features
    limits.require_memory(an_image * len(images), f"Encoding {len(images):,} images")
    device = options.part(BackboneOptions).device
    with embedder(backbone, encoder.layers, erased=encoder.erased, device=device) as embed:
        patches = for_each(embed.whole, images, f"Embedding {len(images):,} images", options.jobs)
        search = LesionSearch(
            encoder, images, patches, list(map(_labelled_patches, images, patches))
        )
        if training_sets is None:
            return search
        return search.planned(training_sets, embed, options.jobs)


def _labelled_patches(image: ImageFile, patches: Floats) -> PatchSample | None:
    if (inside := all_lesions(image)) is None:
        return None
    shares = lesion_shares(inside, patches.shape, image.size)
    return PatchSample.draw(patches, shares, seed=int(image.sha256[:16], 16))


def _key_of_rows(rows: Ints) -> bytes:
    return np.asarray(rows, np.int64).tobytes()


def with_backbone_features(
    problem: Problem, encoding: Encoding, images: Sequence[ImageFile]
) -> Problem:
    """Let each training set's ``encoding`` be the first features, on one scale in all studies."""
    encoder = encoding.learned_from(np.arange(len(images)))[0]
    strokes = np.array([image.strokes for image in images]) if encoder.erased else None
    transforms: list[Transform] = [_BackboneFeatures(encoding, strokes, problem.blocks)]
    if problem.studies is not None:
        transforms.append(StudyScaling(problem.studies, problem.task.strata(problem.y)))
    adaptable = np.arange(len(problem.x)) < encoder.n_features
    return replace(problem, transforms=tuple(transforms), adaptable=adaptable)


@dataclass(frozen=True, eq=False)
class _BackboneFeatures:
    """The transform that puts a training set's ``encoding`` in the place of the first features.

    Erasing leaves traces that a backbone can see. So within each of the ``studies``, training
    images with and without marks are brought to nearly one mean, and the traces predict nothing.
    ``strokes`` is None where marks are kept. Later transforms are offered only these features.
    """

    encoding: Encoding
    strokes: np.ndarray | None
    studies: Ints

    def learn(self, x: Matrix, training: Ints, held: Sequence[Ints] = ()) -> Learned:
        values = self.encoding.learned_from(training)[1]
        if self.strokes is not None:
            values = values.copy()
            studies = self.studies[training]
            marked = marks.marked(self.strokes[training], studies)
            for study in np.unique(studies):
                _level(values, training[studies == study], marked[studies == study])
        features = np.arange(len(values))
        return Learned(x.replacing(features, values).only(features))


def _level(values: Floats, rows: Ints, marked: Bools) -> None:
    """Take most of what goes with ``marked`` out of some columns of ``values``, in place."""
    if marked.any() and not marked.all():
        own = values[:, rows]
        difference = own[:, marked].mean(axis=1) - own[:, ~marked].mean(axis=1)
        values[:, rows] = own - _LEVELLED * np.outer(
            np.nan_to_num(difference), marked - marked.mean()
        )
