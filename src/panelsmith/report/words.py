"""Numbers and names as a reader wants them."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from panelsmith.resampling.estimate import Estimate
from panelsmith.results.data import Data
from panelsmith.results.markers import Located, label_of
from panelsmith.results.survival import YEAR

_NEARLY_NOTHING = 1e-5  # below it, an exponent reads better than zeros
ABSENT = "\N{EN DASH}"
MOST_NAMES = 12  # in a sentence; the rest are counted
MOST_LISTED = 1_000  # in a folded list; results.json has all
_MOST_CLASSES = 6  # in the description of a cohort
# Control characters break XML and terminals; direction overrides would reorder our own words.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Replace the characters that would break a page or a terminal."""
    return _UNPRINTABLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def short(text: str, most: int = 60) -> str:
    """Shorten a name by cutting its middle, since long names often differ only at their ends."""
    tail = most // 3
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[len(text) - tail :]}"


def brief(text: str) -> str:
    """Shorten a name for a title or a line of the first page."""
    return short(text, 30)


def number(value: float | None, form: str = ".3f") -> str:
    """Format a number, or give a dash for None."""
    if value is None:
        return ABSENT
    text = f"{value:{form}}".removesuffix(".")
    return text if text.strip("+-0.") else text.lstrip("+-")  # what rounds to 0 has no sign


def form_for(size: float) -> str:
    """Return the format that gives three digits to numbers of about this size."""
    return f",.{max(2 - math.floor(math.log10(size)), 0)}f" if size > _NEARLY_NOTHING else ".3g"


def amount(value: float) -> str:
    """Format with three digits, or as the whole number where that has more."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def anchor(section: str) -> str:
    """Return a section's id on the page."""
    return "-".join(re.findall(r"\w+", section.lower()))


def numbered(stem: str, number: int) -> str:
    """Name the figures of a series: ``roc``, ``roc-2``, ``roc-3``."""
    return stem if number == 1 else f"{stem}-{number}"


def with_article(measure: str) -> str:
    return f"an {measure}" if measure == "R²" else f"a {measure}"


def bounds(estimate: Estimate, form: str = ".3f") -> str:
    """Write an estimate's interval as ``0.70 to 0.90``."""
    return f"{number(estimate.low, form)} to {number(estimate.high, form)}"


def interval(estimate: Estimate | None, form: str = ".3f", absent: str = ABSENT) -> str:
    """Write an estimate as ``0.80 (0.70 to 0.90)``."""
    return f"{number(estimate.value, form)} ({bounds(estimate, form)})" if estimate else absent


def p_value(p: float | None) -> str:
    if p is None:
        return ABSENT
    if p < 1e-300:
        return "< 1e-300"
    return f"{p:.1e}" if p < 1e-4 else f"{p:.3g}"


def p_equals(p: float | None) -> str:
    """Write ``p = 0.03``, or ``p < 1e-300``."""
    text = p_value(p)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def percent(part: float) -> str:
    """Write a share as a percentage, never rounded to none or to all."""
    whole = f"{part:.0%}"
    return f"{part:.2%}" if 0 < part < 1 and whole in ("0%", "100%") else whole


def probability(p: float) -> str:
    """Write one patient's probability, which is never none or certain."""
    if p < 0.001:
        return "under 0.1%"
    if p > 0.999:
        return "over 99.9%"
    return f"{p:.0%}" if 0.05 <= p <= 0.95 else f"{p:.1%}"


def share(estimate: Estimate) -> str:
    """Write an estimate of a share as ``80% (70% to 90%)``."""
    return f"{percent(estimate.value)} ({percent(estimate.low)} to {percent(estimate.high)})"


def count(n: int, noun: str, plural: str | None = None) -> str:
    """Write a number with its noun: ``1 marker``, ``12 markers``."""
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def series(items: Iterable[str], most: int | None = None) -> str:
    """Join items as ``a, b and c``, or as ``a, b and 7 more``."""
    texts = list(items)
    if most is not None and len(texts) > most:
        texts = [*texts[:most], f"{len(texts) - most:,} more"]
    return f"{', '.join(texts[:-1])} and {texts[-1]}" if len(texts) > 1 else "".join(texts)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def duration(time: float, unit: str | None) -> str:
    """Write a time in years where that is a round number, else in the sheet's own unit."""
    if unit not in YEAR:
        return f"time {time:g}"
    years = round(time / YEAR[unit], 6)
    if years == round(years, 1):
        time = years
        unit = "years"
    return f"{time:g} {unit.removesuffix('s') if time == 1 else unit}"


def names(places: Iterable[Located], most: int | None = MOST_NAMES) -> str:
    """List features for a sentence, each with its gene."""
    return series((short(named(place)) for place in places), most)


def named(place: Located) -> str:
    """Name a feature by its symbol, or by its id with its gene."""
    return label_of(place.feature, place.gene)


def coordinates(place: Located) -> str:
    """Write ``chr1:10,255``, or nothing for a feature without a place."""
    if place.chromosome is None or place.position is None:
        return ""
    return f"chr{place.chromosome.removeprefix('chr')}:{place.position:,}"


def cohort(data: Data) -> str:
    """Describe the samples: ``120 of 125 samples (80 Tumor, 40 Normal)``."""
    parts = [f"{n:,} {short(name)}" for name, n in (data.classes or {}).items()]
    if len(parts) > _MOST_CLASSES:
        parts = [count(len(parts), "class", "classes")]
    if data.n_events is not None:
        parts.append(count(data.n_events, "event"))
    total = data.n_samples + len(data.excluded)
    samples = count(total, "simulated sample" if data.simulated else "sample")
    if data.excluded:
        samples = f"{data.n_samples:,} of {samples}"
    return f"{samples} ({', '.join(parts)})" if parts else samples


def left_out(data: Data) -> Iterator[str]:
    """Say how many samples were left out and why, if any were."""
    if reasons := Counter(each.reason for each in data.excluded).most_common():
        total = data.n_samples + len(data.excluded)
        why = "; ".join(f"{short(reason, 120)} ({n:,})" for reason, n in reasons)
        yield f"{data.n_samples:,} of {count(total, 'sample')} were analysed. Left out: {why}."
