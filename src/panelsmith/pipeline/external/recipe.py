"""Reading new sequencing calls as a model's were read, wherever no flag says otherwise."""

from dataclasses import dataclass
from typing import Self

from panelsmith.cohort import Cohort
from panelsmith.errors import InputError
from panelsmith.io.blocks import assays_by_type
from panelsmith.io.methylation.entry import masked_below
from panelsmith.model.measurement import Measurement
from panelsmith.options.declaration import Options
from panelsmith.options.reading import Reading


@dataclass(frozen=True)
class TypeFlags:
    """Whether ``--assay`` and ``--min-depth`` were given for one data type."""

    assay: bool
    min_depth: bool

    @classmethod
    def of(cls, name: str, cohort: Cohort, options: Options) -> Self:
        """For the type ``name``, which is DATA unless it is one of the cohort's further types."""
        reading = options.part(Reading)
        declared = assays_by_type(reading.assay, cohort.blocks)
        if name in cohort.blocks:
            return cls(assay=name in declared, min_depth=False)
        return cls(assay=None in declared, min_depth=reading.min_depth is not None)


def called_as_trained(model: Measurement, cohort: Cohort, flags: TypeFlags) -> Cohort:
    """Apply the model's depth limit. Ask if the files leave a choice that it did not record."""
    if model.calling is None:
        if cohort.calling.by_default and not model.platform:  # an array measures 5mC
            raise InputError(
                "The files hold both 5mC and 5hmC, and this model is from a release that did not "
                "record which it was trained on. Give --modification 5mC or --modification 5hmC; "
                "for a type of --with, give that to `panelsmith convert` first."
            )
        return cohort
    least = model.calling.min_depth
    if flags.min_depth or cohort.depths is None or least <= cohort.calling.min_depth:
        return cohort
    return masked_below(cohort, least)


def refuse_other_modification(model: Measurement, cohort: Cohort) -> None:
    found = cohort.calling.modification
    if model.modification and found and found != model.modification:
        raise InputError(
            f"The model was trained on {model.modification}, and the data was read as {found}. "
            f"Give calls of {model.modification}, without --modification. recalibrate weighs the "
            "same markers anew in another modification."
        )
