"""A model's large arrays, kept beside its JSON in one safetensors file of the same name."""

import hashlib
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from panelsmith import atomic

MAX_BYTES = 2_000_000_000

# Measurements are float32, from 1e-45 to 3e38, so neither they nor their weights come near the
# first. Arrays of float32 work on standardised values, and the second is the root of their limit.
_LARGEST_NUMBER = 1e60
_LARGEST_FLOAT32 = 1e19


def arrays_path(model: Path) -> Path:
    """Name a model's file of arrays. The JSON never does, so it cannot point anywhere else."""
    return model.with_suffix(".safetensors")


class ArrayWriter:
    """msgspec's encoding hook: an array becomes the digest of its contents."""

    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}

    def __call__(self, value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            raise NotImplementedError(f"cannot store a {type(value).__name__}")
        value = np.ascontiguousarray(value)
        self.arrays[name := _digest(value)] = value
        return name

    def write(self, model: Path) -> None:
        if self.arrays:
            with atomic.new_file(arrays_path(model)) as partial:
                partial.write_bytes(save(self.arrays))


class ArrayReader:
    """msgspec's decoding hook. Its ``ValueError``s become validation errors."""

    def __init__(self, model: Path) -> None:
        self._path = arrays_path(model)
        self._arrays = dict[str, Any]()

    def __call__(self, _: type, name: Any) -> Any:
        if not self._arrays:
            self._arrays = self._load()
        array = self._arrays.get(name) if isinstance(name, str) else None
        if array is None or _digest(array) != name:
            raise ValueError(f"{self._path.name} is damaged, or belongs to another model")
        if array.dtype.kind not in "fiub" or not np.isfinite(array).all():
            raise ValueError("an array holds something other than finite numbers")
        return array

    def _load(self) -> dict[str, Any]:
        path = self._path
        if path.is_symlink() or not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise ValueError(f"{path.name} must lie beside it, as a plain file under 2 GB")
        try:
            return load(path.read_bytes())
        except (SafetensorError, KeyError) as error:
            raise ValueError(f"{path.name} is damaged: {error}") from None


def _digest(array: Any) -> str:
    return hashlib.sha256(f"{array.dtype}{array.shape}".encode() + array.tobytes()).hexdigest()[:24]


def refuse_huge_numbers(part: Any) -> None:
    """Raise a ``ValueError`` if any number in a model's ``part`` would make scores overflow."""
    if isinstance(part, msgspec.Struct) or is_dataclass(part):
        named = msgspec.structs.asdict(part) if isinstance(part, msgspec.Struct) else vars(part)
        # Values are divided by ``sds``, and a huge one stands for a covariate that was constant.
        for name, value in named.items():
            if name != "sds":
                refuse_huge_numbers(value)
        return
    if isinstance(part, list | tuple):
        if part and not isinstance(part[0], str | int):  # there are many ids, and none is large
            for each in part:
                refuse_huge_numbers(each)
        return
    limit = _LARGEST_NUMBER
    if isinstance(part, np.ndarray):
        limit = _LARGEST_FLOAT32 if part.dtype == np.float32 else _LARGEST_NUMBER
        part = float(np.abs(part).max(initial=0))
    if isinstance(part, float) and abs(part) > limit:
        raise ValueError(f"it holds a number beyond {limit:g}, which no fit gives")
