"""The scale that a model works on, and how studies were made comparable."""

from collections.abc import Iterator

from panelsmith import assays
from panelsmith.report import words
from panelsmith.results.common import PanelAnalysis
from panelsmith.results.data import Data, Pooling, TypeAccount

ALONE = "uses each sample alone"
FROZEN = "was learned on training samples and frozen"
ADAPTED = "adapts to each new study's unlabelled samples"
ADAPTATION = (
    "Without outcomes, each marker was shifted and stretched to the mean and SD that training "
    "would give a cohort with the laboratory's mix of classes. Unless known, that mix was the "
    "posterior median under a normal mixture of the discriminant score, with random shifts of the "
    "markers; for survival and amounts, the patients were taken to be like those of training."
)
METHODS = {
    "rank": ("ranking within each sample", ALONE),
    "minmax": ("scaling to [-1, 1]", FROZEN),
    "combat": ("ComBat", FROZEN),
    "reference-combat": ("reference ComBat", ADAPTED),
    "per-study": ("per-study standardising", ADAPTED),
}
_DETAILS = {
    "combat": "; a batch unseen in training was left unadjusted",
    "reference-combat": "; the reference was the largest training batch",
}


def scale(data: Data | TypeAccount, harmonize: str | None) -> str | None:
    """Name the scale that a model takes values on; None if they are as measured."""
    assay = assays.of(data)
    own = assay.scale
    if data.reference and assay.relative_scale:
        own = assay.relative_scale.format(words.series(map(words.short, data.reference)))
    if harmonize is None:
        return own
    return f"{own or 'the values'} after {METHODS[harmonize][0]}"


def _pooled(pooling: Pooling) -> str:
    """Say how sites became regions."""
    what = "the intervals of a BED file"
    if pooling.amplicon:
        what = f"runs of two or more neighbouring CpGs within {pooling.amplicon:,} bases"
    value = "methylated reads over all reads" if pooling.by_depth else "the mean of its sites"
    return (
        f"The features were {what}, formed from {words.count(pooling.n_sites, 'site')} by their "
        f"positions alone; a region's value in a sample was {value}."
    )


def adapts(harmonize: str | None) -> bool:
    """Tell whether this harmonisation looks at the unlabelled samples of a new study."""
    return harmonize is not None and METHODS[harmonize][1] == ADAPTED


def preparation(record: PanelAnalysis) -> Iterator[str]:
    """Say how values were transformed and harmonised, for the methods paragraph."""
    procedure = record.procedure
    if pooling := record.data.pooling:
        yield _pooled(pooling)
    if count := record.data.n_levelled:
        yield (
            f"{words.count(count, 'feature')} had values at a detection limit; each was clipped to "
            "its highest lower limit and its lowest upper limit in the training set."
        )
    if log := scale(record.data, None):
        yield f"Values were transformed to {log}, which {ALONE}."
    if procedure.min_mean is not None:
        on = f"as {assays.of(record.data).scale}" if record.data.reference else "on that scale"
        least = f"{procedure.min_mean:g} {on}"
        yield f"Genes were kept if their mean in the training set exceeded {least}."
    if procedure.study_scales:
        yield (
            "In each training set, every study was shifted and stretched to the scale of the "
            "largest, feature by feature, allowing for its own mix of classes."
        )
    if procedure.within_studies:
        yield "Each study had its own intercept or baseline hazard, and was compared within itself."
    if procedure.adapted:
        yield f"A study that was left out and lay on another scale was adapted to. {ADAPTATION}"
    if procedure.harmonize:
        name, kind = METHODS[procedure.harmonize]
        batched = procedure.batch and procedure.harmonize not in ("rank", "minmax")
        across = f" across {procedure.batch}" if batched else ""
        detail = _DETAILS.get(procedure.harmonize, "")
        yield f"Values were harmonised{across} by {name}, which {kind}{detail}."


def assay_name(account: TypeAccount) -> str:
    """Name a data type's assay, with its platform."""
    described = assays.of(account).described
    return f"{account.platform} {described}" if account.platform else described


def preparation_by_type(record: PanelAnalysis) -> Iterator[str]:
    """Say how each of several data types was prepared and screened."""
    yield "Each data type kept its own scale and quality control, learned in each training set."
    for each in record.data.types:
        yield f"In {each.name}, {words.series(_steps(each))}."
    procedure = record.procedure
    yield (
        f"Features were ranked within their type by {procedure.screen}, and the types took turns "
        f"to fill a shortlist of at most {procedure.top:,}. A type with many features was left "
        "out of any training set in which it showed no association with the outcome (Simes's "
        "test), provided that another type showed one."
    )
    if procedure.fdr is not None:
        yield f"Within its type a feature had to pass an FDR of {100 * procedure.fdr:g}%."
    if procedure.min_delta is not None or procedure.background:
        yield f"--min-delta and --background limited only {record.data.types[0].name}."
    yield "The procedure was repeated on the same folds with each type alone, and without each."


def _steps(account: TypeAccount) -> Iterator[str]:
    """List what was done to one data type."""
    if assays.of(account).pictured:
        yield "the features were leading principal components of the training images' encodings"
        return
    if unit := scale(account, account.harmonize):
        yield f"values were taken as {unit}"
    if account.min_mean is not None:
        yield f"features needed a mean above {account.min_mean:g}"
    flat = f"had an SD below {account.min_sd:g}" if account.min_sd else "were constant"
    yield f"features were dropped that were over {account.max_missing:.0%} missing or {flat}"
