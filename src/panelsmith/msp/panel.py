"""Designing a whole panel: read the genome, check it, and choose assays that can share a tube."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from panelsmith import progress
from panelsmith.errors import InputError, Notice, listing
from panelsmith.io.fasta import LEAST_CPGS, check_genome, read_stretches
from panelsmith.io.vcf import check_vcf, read_variants
from panelsmith.msp.designs import Design, best_designs, interfere, why_none
from panelsmith.msp.specificity import other_products
from panelsmith.msp.targets import Target, build_of
from panelsmith.msp.templates import Window, stretch_of
from panelsmith.parallel import Pool

_PER_DIMER = 1.5  # the penalty that a design may give up to be rid of a dimer with one other assay
# Of the variants' reference bases. Another build agrees by chance in about a quarter.
_LEAST_AGREEING = 0.8


@dataclass(frozen=True, eq=False)
class MarkerAssay:
    """A marker's design or else the ``reason`` that it has none, with a substitute that has one.

    ``dimers`` names the markers with whose oligos its own form dimers.
    """

    target: Target
    design: Design | None = None
    dimers: list[str] = field(default_factory=list)
    has_variant_at_marker: bool = False
    reason: str | None = None
    substitute: str | None = None


@dataclass(frozen=True, eq=False)
class PanelDesign:
    assays: list[MarkerAssay]
    build: str | None
    bases_searched: int
    notices: list[Notice]


@dataclass(eq=False)
class _Search:
    """Each target's designs that have not failed so far, and why the last of them did."""

    windows: dict[str, Window]
    genome: Path
    amplicon: int
    pool: Pool
    designs: dict[str, list[Design]] = field(default_factory=dict)
    elsewhere: dict[str, str] = field(default_factory=dict)
    unchecked: list[str] = field(default_factory=list)
    bases_searched: int = 0

    def design(self, targets: list[Target]) -> None:
        """Find the designs of the targets that were not met before."""
        new = {each.name: each for each in targets if each.name not in self.designs}
        with progress.step("Designing primers", len(new)) as advance:
            for name, target in new.items():
                placed = not self._why_no_design(target)
                self.designs[name] = (
                    best_designs(self.windows[name], self.amplicon) if placed else []
                )
                advance(1)
        self.unchecked += new

    def design_substitutes(self, targets: list[Target]) -> None:
        """Find the designs of the substitutes of those targets that have none."""
        failed = (each for each in targets if not self.designs[each.name])
        self.design([other for each in failed for other in each.substitutes])

    def drop_unspecific(self) -> None:
        """Drop the new designs that also amplify another place. This reads the whole genome."""
        names = [name for name in self.unchecked if self.designs[name]]
        self.unchecked = []
        if not names:
            return
        designs = [design for name in names for design in self.designs[name]]
        found = other_products(designs, self.genome, self.pool)
        self.bases_searched = found.bases_searched
        for name in names:
            best = self.designs[name][0]
            self.designs[name] = [each for each in self.designs[name] if each not in found.places]
            if not self.designs[name]:
                self.elsewhere[name] = found.places[best]

    def reason(self, target: Target) -> str:
        """Say why a target has no design."""
        if place := self.elsewhere.get(target.name):
            return f"Every design also amplifies another place in the genome, such as {place}."
        return self._why_no_design(target) or why_none(self.windows[target.name], self.amplicon)

    def _why_no_design(self, target: Target) -> str | None:
        if target.obstacle:
            return target.obstacle
        if target.name not in self.windows:
            return f"{self.genome.name} has no sequence at its place."
        window = self.windows[target.name]
        are_cpgs = window.are_cpgs(target.sites)
        if not window.own.any() or (len(are_cpgs) and are_cpgs.mean() < LEAST_CPGS):
            return f"{self.genome.name} has no CpG at its place."
        return None


def design_panel(
    targets: list[Target], genome: Path, vcf: Path | None, amplicon: int, pool: Pool
) -> PanelDesign:
    """Design an assay for each marker; ``amplicon`` is the longest product."""
    build = build_of(targets)
    check_genome(genome, build)
    if vcf:
        check_vcf(vcf, build)
    windows = _read_windows(targets, genome)
    notices: list[Notice] = []
    if vcf:
        windows, notices = _with_variants(windows, vcf, genome)

    search = _Search(windows, genome, amplicon, pool)
    search.design(targets)
    search.design_substitutes(targets)
    search.drop_unspecific()
    search.design_substitutes(targets)  # of the markers that lie in repeats
    search.drop_unspecific()

    chosen = _with_fewest_dimers({each.name: search.designs[each.name] for each in targets})
    assays = []
    for target in targets:
        if target.name in chosen:
            design, dimers = chosen[target.name]
            varies = windows[target.name].has_variant_at_marker
            assays.append(MarkerAssay(target, design, dimers, varies))
        else:
            others = (each.name for each in target.substitutes if search.designs[each.name])
            reason = search.reason(target)
            assays.append(MarkerAssay(target, reason=reason, substitute=next(others, None)))
    return PanelDesign(assays, build, search.bases_searched, notices)


def _read_windows(targets: list[Target], genome: Path) -> dict[str, Window]:
    """Read the genome around markers and substitutes; refuse one whose CpGs lie elsewhere."""
    every = [*(other for each in targets for other in each.substitutes), *targets]
    placed = {each.name: each for each in every if not each.obstacle}
    found = read_stretches(genome, [stretch_of(each) for each in placed.values()])
    windows = {
        name: Window(target, bases)
        for name, target in placed.items()
        if (bases := found.get(stretch_of(target), "")).strip("N")
    }
    if not any(each.name in windows for each in targets):
        places = (f"{each.chromosome}:{each.start}" for each in targets if not each.obstacle)
        raise InputError(
            f"{genome.name} has no sequence at any marker's place ({listing(places, 3)}). Give "
            "--genome the whole genome that the data was aligned to, or annotated on."
        )
    are_cpgs = np.concatenate(
        [each.are_cpgs([*each.target.sites, *each.target.neighbours]) for each in windows.values()]
    )
    if len(are_cpgs) and are_cpgs.mean() < LEAST_CPGS:
        raise InputError(
            f"Only {are_cpgs.sum():,} of the {len(are_cpgs):,} measured sites at and near the "
            f"markers are CpGs in {genome.name}, so it is another genome or build. Give --genome "
            f"{build_of(targets) or 'the one that the positions refer to'}."
        )
    return windows


def _with_variants(
    windows: dict[str, Window], vcf: Path, genome: Path
) -> tuple[dict[str, Window], list[Notice]]:
    """Add the variants to each window, and refuse a VCF whose reference is not this genome."""
    found = read_variants(vcf, [stretch_of(each.target) for each in windows.values()])
    marked = {}
    agreeing = []
    for name, window in windows.items():
        variants = found.get(stretch_of(window.target), [])
        positions = [position for variant in variants for position in variant.positions]
        marked[name] = replace(window, variants=positions)
        agreeing += [
            window.bases[at] == variant.reference[0]
            for variant in variants
            if (at := variant.position - window.first) >= 0 and window.bases[at] != "N"
        ]
    if agreeing and np.mean(agreeing) < _LEAST_AGREEING:
        raise InputError(
            f"Only {sum(agreeing):,} of the {len(agreeing):,} variants near the markers have the "
            f"reference base of {genome.name}, so {vcf.name} is of another genome or build."
        )
    lacking = {each.target.chromosome for each in windows.values()} - {each[0] for each in found}
    if not lacking:
        return marked, []
    message = f"{vcf.name} has no variants on {listing(sorted(map(str, lacking)))}."
    return marked, [Notice("no-variants", message)]


def _with_fewest_dimers(designs: dict[str, list[Design]]) -> dict[str, tuple[Design, list[str]]]:
    """Choose each marker's design in turn, and list the markers that it forms dimers with."""
    chosen: dict[str, tuple[Design, list[str]]] = {}
    with progress.step("Looking for dimers", len(designs)) as advance:
        for name in sorted(designs, key=lambda name: len(designs[name])):  # least choice first
            others = {other: design for other, (design, _) in chosen.items()}
            lowest = np.inf
            for design in designs[name]:
                if design.penalty >= lowest:
                    break
                dimers = [other for other in others if interfere(design, others[other])]
                if (cost := design.penalty + _PER_DIMER * len(dimers)) < lowest:
                    lowest = cost
                    chosen[name] = design, dimers
            for other in chosen[name][1] if name in chosen else ():
                chosen[other][1].append(name)
            advance(1)
    return chosen
