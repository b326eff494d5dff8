"""DNA as bisulfite leaves it. Every sequence is in upper case and reads from 5' to 3'."""

import re

_COMPLEMENT = str.maketrans("ACGTRYKMBDHV", "TGCAYRMKVHDB")


def reverse_complement(bases: str) -> str:
    return bases.translate(_COMPLEMENT)[::-1]


def converted(bases: str, *, methylated: bool) -> str:
    """Turn every C of a strand to T, but for those of CpGs if they are ``methylated``."""
    return re.sub("C(?!G)", "T", bases) if methylated else bases.replace("C", "T")
