"""Reading ``results.json`` back."""

from pathlib import Path

import msgspec

from panelsmith.errors import InputError
from panelsmith.results.classification import Classification, ClassPanel
from panelsmith.results.common import FORMAT, Analysis
from panelsmith.results.external import External
from panelsmith.results.regression import Regression
from panelsmith.results.scan import Scan
from panelsmith.results.survival import Overview, Survival

FILE_NAME = "results.json"
_KINDS: dict[str, type[Analysis]] = {
    each.kind: each
    for each in (Classification, ClassPanel, External, Overview, Regression, Scan, Survival)
}


class _Header(msgspec.Struct):
    format: int
    kind: str


def read_record(path: Path) -> Analysis:
    """Decode a ``results.json`` of any format up to this one, checking every type."""
    if not path.is_file():
        raise InputError(f"There is no {path}; give the folder that an analysis wrote.")
    text = path.read_bytes()
    try:
        header = msgspec.json.decode(text, type=_Header)
        if 1 <= header.format <= FORMAT and header.kind in _KINDS:
            return msgspec.json.decode(text, type=_KINDS[header.kind])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error}); run the analysis again.") from None
    raise InputError(
        f"{path} is a {header.kind!r} result of format {header.format}, which this release does "
        "not read; upgrade panelsmith."
    )
