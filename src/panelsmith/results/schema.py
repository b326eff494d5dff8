"""Reading ``results.json`` back."""

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path

import msgspec

from panelsmith import results
from panelsmith.errors import InputError
from panelsmith.results.common import FORMAT, Analysis

FILE_NAME = "results.json"


class _Header(msgspec.Struct):
    format: int
    kind: str


@cache
def record_kinds() -> dict[str, type[Analysis]]:
    """Find every record of this package that has a ``kind``."""
    modules = pkgutil.iter_modules(results.__path__, f"{results.__name__}.")
    defined = [each for module in modules for each in vars(import_module(module.name)).values()]
    records = [each for each in defined if isinstance(each, type) and issubclass(each, Analysis)]
    return {each.kind: each for each in records if hasattr(each, "kind")}


def read_record(path: Path) -> Analysis:
    """Decode a ``results.json`` of any format up to this one, checking every type."""
    if not path.is_file():
        raise InputError(f"There is no {path}; give the folder that an analysis wrote.")
    text = path.read_bytes()
    try:
        header = msgspec.json.decode(text, type=_Header)
        if 1 <= header.format <= FORMAT and header.kind in record_kinds():
            return msgspec.json.decode(text, type=record_kinds()[header.kind])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error}); run the analysis again.") from None
    raise InputError(
        f"{path} is a {header.kind!r} result of format {header.format}, which this release does "
        "not read; upgrade panelsmith."
    )
