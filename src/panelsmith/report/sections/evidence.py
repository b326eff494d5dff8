"""The doubt about a panel's markers, in the words that the page and the terminal share."""

from collections.abc import Iterator, Sequence

from panelsmith.report import words
from panelsmith.results.markers import Marker


def doubt(panel: Sequence[Marker]) -> Iterator[str]:
    """Say how many markers are expected to be false, and which have no evidence of their own."""
    judged = [marker for marker in panel if marker.evidence]
    if not judged:
        return
    if all(marker.evidence == "best guess" for marker in judged):
        yield (
            "No marker is established: none stands out from what chance gives among so many "
            "features, so the panel holds only the best guesses."
        )
    elif all(marker.evidence == "none" for marker in judged):
        yield "No marker is established: none stands out from what chance gives."
    expected = sum(marker.false_probability or 0.0 for marker in judged)
    about = f"about {expected:,.{1 if expected < 10 else 0}f}" if expected >= 0.05 else "none"
    yield f"Of the {words.count(len(judged), 'marker')}, {about} can be expected to be false."
    if helpers := [marker for marker in judged if marker.evidence == "beside others"]:
        verb = "helps" if len(helpers) == 1 else "help"
        yield f"{words.names(helpers)} {verb} only beside other markers."
