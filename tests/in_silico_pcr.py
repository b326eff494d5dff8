"""PCR on strings, by brute force. It shares no code with the product."""

import numpy as np

PAIRS = {"A": "T", "C": "G", "G": "C", "T": "A", "N": "N"}
STATES = ("methylated", "unmethylated", "unconverted")


def other_strand(dna):
    return "".join(PAIRS[base] for base in reversed(dna))


def treated(dna, state):
    """One strand after bisulfite."""
    if state == "unconverted":
        return dna
    following = dna[1:] + "N"
    return "".join(
        "T" if base == "C" and not (state == "methylated" and after == "G") else base
        for base, after in zip(dna, following, strict=True)
    )


def priming_sites(primer, dna, mismatches, exact_end):
    """Where a primer reads as ``dna`` does, but for a few mismatches away from its 3' end."""
    letters = np.frombuffer(dna.encode(), "S1")
    n_places = len(letters) - len(primer) + 1
    wrong = [letters[k : k + n_places] != base.encode() for k, base in enumerate(primer)]
    binds = (np.sum(wrong, axis=0) <= mismatches) & ~np.any(wrong[-exact_end:], axis=0)
    return np.flatnonzero(binds).tolist()


class Tube:
    """Both strands of each chromosome in one state, with the copies that a first cycle makes."""

    def __init__(self, chromosomes, state):
        self.strands = {}
        for name, top in chromosomes.items():
            for strand, dna in [("+", top), ("-", other_strand(top))]:
                dna = treated(dna, state)
                self.strands[name, strand] = dna, other_strand(dna)

    def products(self, primers, mismatches=2, exact_end=3, longest=1_000):
        """Each product as (chromosome, strand, lowest position, highest position, sequence)."""
        found = []
        for (name, strand), (dna, copy) in self.strands.items():
            starts, stops = (
                [at for each in primers for at in priming_sites(each, text, mismatches, exact_end)]
                for text in (dna, copy)
            )
            for start in starts:
                for stop in (len(dna) - at for at in stops):
                    if 40 <= stop - start <= longest:
                        ends = (start + 1, stop)
                        if strand == "-":
                            ends = (len(dna) - stop + 1, len(dna) - start)
                        found.append((name, strand, *ends, dna[start:stop]))
        return found
