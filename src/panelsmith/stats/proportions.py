"""The exact interval of a proportion."""

from scipy.special import betaincinv


def clopper_pearson(share: float, trials: float) -> tuple[float, float]:
    """Return the 95% interval of a ``share`` that was seen in so many independent trials."""
    hits = share * trials
    misses = (1 - share) * trials
    low = float(betaincinv(hits, misses + 1, 0.025)) if hits else 0.0
    high = float(betaincinv(hits + 1, misses, 0.975)) if misses else 1.0
    return low, high
