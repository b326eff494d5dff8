"""The seeded search of the genome finds exactly the products that its rule describes."""

import numpy as np
import pytest
from genomes import write_fasta
from in_silico_pcr import other_strand

from panelsmith.api.plasma_example import random_bases
from panelsmith.io import fasta
from panelsmith.msp.designs import Design, Oligo
from panelsmith.msp.specificity import other_products
from panelsmith.parallel import workers

FORWARD = "GTTAGGTATCGTTAGAGTTTGCGTAC"
REVERSE = "AACTCCGATAACTACACGCG"
DESIGN = Design(
    "chr1", "+", Oligo(FORWARD, 1, 26, 58, 3), Oligo(REVERSE, 81, 100, 58, 3), None, True, False, 0
)
TRANSVERSION = {"A": "T", "C": "G", "G": "T", "T": "G"}  # which no conversion hides


def changed(primer, places):
    return "".join(TRANSVERSION[base] if k in places else base for k, base in enumerate(primer))


def is_found(rng, folder, forward, reverse, gap=50):
    before, between, after = (random_bases(rng, n).tobytes().decode() for n in (700, gap, 700))
    product = forward + between + other_strand(reverse)
    product = "".join("C" if base == "T" and rng.random() < 0.3 else base for base in product)
    bases = before + (product if rng.random() < 0.5 else other_strand(product)) + after
    with workers(2) as pool:
        found = other_products([DESIGN], write_fasta(folder / "g.fa", {"chr2": bases}), pool)
    assert found.bases_searched == len(bases)
    assert set(found.places.values()) <= {f"chr2:701-{700 + len(product)}"}
    return bool(found.places)


@pytest.mark.parametrize("n_mismatches", [4, 5])
def test_four_mismatches_are_found_wherever_they_lie(n_mismatches, tmp_path, monkeypatch):
    monkeypatch.setattr(fasta, "_BLOCK_BYTES", 250)  # so that products span blocks
    rng = np.random.default_rng(0)
    for in_forward in [*range(n_mismatches + 1)] * 4:
        forward = changed(FORWARD, rng.permutation(len(FORWARD) - 2)[:in_forward])
        reverse = changed(REVERSE, rng.permutation(len(REVERSE) - 2)[: n_mismatches - in_forward])
        assert is_found(rng, tmp_path, forward, reverse) == (n_mismatches == 4)


def test_a_mismatch_at_a_3_prime_end_or_too_long_a_product_is_none(tmp_path):
    rng = np.random.default_rng(0)
    assert not is_found(rng, tmp_path, changed(FORWARD, [len(FORWARD) - 2]), REVERSE)
    assert not is_found(rng, tmp_path, FORWARD, changed(REVERSE, [len(REVERSE) - 1]))
    longest_gap = 1_000 - len(FORWARD) - len(REVERSE)
    assert is_found(rng, tmp_path, FORWARD, REVERSE, longest_gap)
    assert not is_found(rng, tmp_path, FORWARD, REVERSE, longest_gap + 1)
