"""One image file, whatever its format and mode, as 8-bit grey."""

import threading
import warnings
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from panelsmith.arrays import Bools, Floats
from panelsmith.errors import InputError

MAX_PIXELS = 80_000_000  # a mammogram has up to 30 million
MAX_ASPECT = 20
_LEAST_SIDE = 8  # pixels; fewer show no shape at all
_LEAST_CONTRAST = 4  # grey levels of 255; compression leaves a few in an empty frame
_FORMATS = ("PNG", "JPEG", "TIFF")
_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".dcm", ".dicom"}
_LOCK = threading.Lock()  # the filters of warnings are global


def is_image(path: Path) -> bool:
    """Tell an image by its suffix, or as DICOM, which may have none or a dotted number."""
    if path.suffix.lower() in _SUFFIXES:
        return True
    bare = not path.suffix or path.suffix[1:].isdigit()
    return bare and path.name.upper() != "DICOMDIR" and _is_dicom(path)


def open_image(path: Path) -> Image.Image:
    """The image upright, with a DICOM file's patient in ``info["patient"]``."""
    try:
        with _LOCK, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of odd metadata, and of sizes that are checked here
            return _open_dicom(path) if _is_dicom(path) else _open_picture(path)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise _too_large(path) from None
    except Exception as error:  # decoders fail on damaged files with errors of every type
        cause = "" if isinstance(error, Image.UnidentifiedImageError) else f" ({error})"
        raise InputError(
            f"{path} cannot be read as a PNG, JPEG, TIFF or DICOM image{cause}. Export it again, "
            "or move it out of the folder."
        ) from error


def open_mask(paths: Sequence[Path], size: tuple[int, int]) -> Bools:
    """Unite an image's masks, at the given width and height."""
    inside = np.zeros(size[::-1], bool)
    for path in paths:
        mask = np.asarray(open_image(path))
        drawn = mask > mask.max() // 2  # masks of 0 and 1 are as common as those of 0 and 255
        # Any part of a pixel counts, or reducing would break a thin line.
        inside |= (
            np.asarray(Image.fromarray(drawn.astype(np.float32)).resize(size, Image.Resampling.BOX))
            > 0
        )
    return inside


def pixels(image: Image.Image, side: int) -> Floats:
    """The image squeezed into a square, as a vector of values from 0 to 1."""
    small = image.resize((side, side), Image.Resampling.BILINEAR)
    return np.asarray(small, np.float32).ravel() / 255


def emptiness(image: Image.Image) -> str | None:
    """Why a grey image can show nothing, if that is so."""
    if min(image.size) < _LEAST_SIDE:
        return f"the image has only {image.width} x {image.height} pixels"
    if np.ptp(np.asarray(image)) < _LEAST_CONTRAST:
        return "the image is blank"
    return None


def _is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


def _open_picture(path: Path) -> Image.Image:
    # Given a name, Pillow maps an uncompressed grey TIFF into memory, and garbles a turned one.
    with path.open("rb") as file, Image.open(file, formats=_FORMATS) as stored:
        # A camera's JPEG may carry a preview as a second frame.
        _check_size(
            path, *stored.size, 1 if stored.format == "MPO" else getattr(stored, "n_frames", 1)
        )
        image = ImageOps.exif_transpose(stored)
    if image.mode.startswith(("I", "F")):
        return _stretched(np.asarray(image))
    if image.has_transparency_data:
        black = Image.new("RGBA", image.size, "black")
        image = Image.alpha_composite(black, image.convert("RGBA"))
    image.info.clear()
    return image.convert("L")


def _open_dicom(path: Path) -> Image.Image:
    if not find_spec("pydicom"):
        raise InputError(f"{path} is DICOM, which needs: pip install '.[vision]'")
    pydicom, decoding = import_module("pydicom"), import_module("pydicom.pixels")
    syntax = pydicom.filereader.read_file_meta_info(path).get("TransferSyntaxUID")
    if syntax == pydicom.uid.DeflatedExplicitVRLittleEndian:  # is inflated whole, without a limit
        raise InputError(f"{path} is deflated DICOM, which is not read; export it uncompressed.")
    record = pydicom.dcmread(path)
    _check_size(path, record.Columns, record.Rows, int(record.get("NumberOfFrames") or 1))
    values, kind = record.pixel_array, record.PhotometricInterpretation
    if kind == "PALETTE COLOR":
        values = decoding.apply_color_lut(values, record)
    elif values.ndim == 2:
        values = decoding.apply_voi_lut(decoding.apply_modality_lut(values, record), record)
    image = (Image.fromarray(values) if values.dtype == np.uint8 else _stretched(values)).convert(
        "L"
    )
    image = ImageOps.invert(image) if kind == "MONOCHROME1" else image
    image.info["patient"] = str(record.get("PatientID") or "") or None
    return image


def _stretched(values: np.ndarray) -> Image.Image:
    """Deep images seldom fill their type's range, so their own range becomes 0 to 255."""
    x = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    x -= x.min()
    return Image.fromarray((x * (255 / (x.max() or 1))).round().astype(np.uint8))


def _check_size(path: Path, width: int, height: int, frames: int) -> None:
    if width * height > MAX_PIXELS:
        raise _too_large(path)
    if max(width, height) > MAX_ASPECT * min(width, height):
        raise InputError(f"{path} is a strip of {width:,} x {height:,} pixels; crop or remove it.")
    if frames > 1:
        raise InputError(f"{path} holds {frames:,} frames; export the one frame to be analysed.")


def _too_large(path: Path) -> InputError:
    return InputError(
        f"{path} would expand to over {MAX_PIXELS // 10**6} million pixels, as a decompression "
        "bomb does. If it is a real image, reduce it or cut it into tiles."
    )
