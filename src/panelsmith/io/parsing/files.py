"""From a path to bytes and text: decompression, decoding, checksums, and what is no table."""

import bz2
import errno
import gzip
import hashlib
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

import numpy as np
from isal import igzip, isal_zlib

from panelsmith.cohort import Source
from panelsmith.errors import InputError, listing
from panelsmith.io import limits

WEB_PAGE = rb"(?i)\s*<(!doctype|html|\?xml)"
_NOT_TABLES = {
    rb"IDAT": "is a raw array scan; give as DATA the folder of its _Grn.idat and _Red.idat files.",
    rb"version https://git-lfs": "is a Git LFS pointer, not the data; run `git lfs pull`.",
    WEB_PAGE: "is a web page or XML, not a table; download it again.",
    rb'\s*(\[\s*)?\{\s*"': "is JSON, not a table. From a GDC cart, download the sample sheet.",
    rb"\x80[\x02-\x05]": "is a Python pickle, which is never loaded; save it as Parquet or CSV.",
    rb"%PDF|\x89PNG|\xff\xd8\xff": "is a picture or a PDF, not a table; give the data file.",
    rb"(?s).{257}ustar": "is a tar archive; unpack it and give the folder.",
    rb"cancer_study_identifier:": "only describes a cBioPortal file; give the data_ file it names.",
}
_DAMAGE: tuple[type[Exception], ...] = (
    gzip.BadGzipFile,
    cast(type[Exception], isal_zlib.error),
    lzma.LZMAError,
    zipfile.BadZipFile,
    zlib.error,
    NotImplementedError,
)
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_PROGRAM_MADE = 100_000  # bytes; nobody types a larger file
# Latin-1 has the five bytes that Windows-1252 lacks, which stray into GEO's metadata.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_MOST_MESS = 0.8  # the library's 0.2 is for prose, and would refuse a few stray bytes or symbols
_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff")


def source_of(path: Path) -> Source:
    """A file's name and checksum."""
    with path.open("rb") as file:
        return Source(path.name, hashlib.file_digest(file, "sha256").hexdigest())


def files_in(folder: Path) -> list[Path]:
    """Every file below a folder, in order, but for hidden ones."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(part[0] == "." for part in path.relative_to(folder).parts)
    )


def decode(data: bytes, name: str) -> str:
    """Text from the bytes of the file ``name``; refused if they are in none of the encodings."""
    from charset_normalizer import from_bytes

    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=_MOST_MESS)
    if not readings:
        raise InputError(
            f"{name} is not text in UTF-8, UTF-16 or a Western European encoding. Save it as "
            "UTF-8 (in Excel, 'CSV UTF-8') or as xlsx."
        )
    # In our order, not the library's: it ranks by prose, and would garble a lone foreign letter.
    text = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding))
    return str(text).lstrip("\ufeff")


def count_byte(data: bytes, byte: bytes) -> int:
    """Count a byte, several times faster than ``bytes.count`` and without holding the GIL."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(byte)))


class Contents:
    """A file's bytes after decompression; ``start`` holds the first few hundred."""

    def __init__(self, name: str, stream: IO[bytes], packed: IO[bytes], size: int) -> None:
        self.name = name
        self.stream = stream
        self._packed = packed
        self._size = size
        self.start = stream.read(512)
        stream.seek(0)

    @classmethod
    def of_text(cls, name: str, text: str) -> "Contents":
        """Text that is already in memory."""
        data = text.encode()
        stream = io.BytesIO(data)
        return cls(name, stream, stream, len(data))

    @property
    def fraction(self) -> float:
        """How much of the file has been read."""
        return min(1.0, max(self._packed.tell(), 1) / max(self._size, 1))

    def may_be_cut(self) -> bool:
        """Whether a large plain text lacks its last line break; only small ones are typed."""
        if self.stream is not self._packed or self._size < _PROGRAM_MADE:
            return False
        self.stream.seek(-1, io.SEEK_END)
        return self.stream.read() not in b"\r\n"

    def whole(self) -> IO[bytes]:
        """All the bytes, for formats that need to jump about in them."""
        if self.stream is self._packed:
            return self.stream
        copy = io.BytesIO()
        while chunk := self.read(1 << 24):
            copy.write(chunk)
            self.check_whole(copy.tell())
        copy.seek(0)
        return copy

    def check_whole(self, size: int) -> None:
        """Refuse to hold more than the limit at once."""
        if size > limits.MAX_WHOLE_BYTES:
            raise InputError(
                f"{self.name} must be held in memory whole, and exceeds the limit of "
                f"{limits.MAX_WHOLE_BYTES >> 30} GB for that; save it as UTF-8 text or plain h5ad."
            )

    def damaged(self, kind: str, error: Exception) -> InputError:
        """The refusal of a file that its format's library cannot read."""
        return InputError(
            f"{self.name} is a damaged or cut {kind} ({str(error)[:200]}); get or save it again."
        )

    def as_text(self) -> "Contents":
        """Contents whose lines can be told apart byte by byte; refuses what is not text."""
        if self.start.startswith(_BYTE_ORDER_MARKS):
            self.check_whole(self._size)
            return Contents.of_text(self.name, decode(self.whole().read(), self.name))
        for pattern, cause in _NOT_TABLES.items():
            if re.match(pattern, self.start):
                raise InputError(f"{self.name} {cause}")
        if b"\0" in self.start:
            raise InputError(
                f"{self.name} is not a table that panelsmith reads; "
                "save it as UTF-8 CSV or TSV, xlsx, Parquet or h5ad."
            )
        return self

    def lines(self, size: int) -> bytes:
        """The next whole lines, about ``size`` bytes of them, as UTF-8; empty at the end."""
        block = self.read(size) + self._rest_of_line()
        # A quoted cell may hold line breaks; a stray quote must not draw in the whole file.
        quotes = count_byte(block, b'"')
        for _ in range(50 if quotes % 2 else 0):
            block += (line := self._rest_of_line())
            if line.count(b'"') % 2:
                break
        if block.find(b"\n", 0, len(block) - 1) < 0:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        return block if block.isascii() else decode(block, self.name).encode()

    def read(self, size: int) -> bytes:
        """The next bytes, within the limit on decompression."""
        data = self.stream.read(size)
        limits.check_expansion(self.stream.tell(), self._packed.tell(), self.name)
        return data

    def _rest_of_line(self) -> bytes:
        line = self.stream.readline(limits.MAX_LINE_BYTES)
        if len(line) == limits.MAX_LINE_BYTES:
            raise InputError(
                f"{self.name} has a line beyond the limit of {limits.MAX_LINE_BYTES >> 20} MB; "
                "check that it is a table, with one row a line."
            )
        return line


@contextmanager
def opened(path: Path) -> Iterator[Contents]:
    """Open a plain, gzip, bzip2, xz or one-file zip file. Damage met while reading is refused."""
    try:
        if not path.is_file():
            cause = "is not a regular file" if path.exists() else "does not exist"
            raise InputError(f"{path} {cause}; check the path.")
        with ExitStack() as stack:
            packed = stack.enter_context(path.open("rb"))
            stream = stack.enter_context(_unpacked(packed, path))
            yield Contents(path.name, stream, packed, path.stat().st_size)
    except EOFError:
        raise InputError(f"{path.name} is cut short; download or copy it again.") from None
    except _DAMAGE as error:
        raise InputError(
            f"{path.name} is damaged or cut short ({error}); download or copy it again."
        ) from None
    except OSError as error:
        if error.errno in _NO_ROOM:  # met while writing what is read
            raise
        raise InputError(
            f"{path} cannot be read ({error.strerror or error}); check it and its permissions."
        ) from None


def _unpacked(file: IO[bytes], path: Path) -> IO[bytes]:
    """The file's stream after decompression, told by its first bytes. A workbook stays packed."""
    magic = file.read(6)
    file.seek(0)
    if magic.startswith(b"\x1f\x8b"):
        return cast(IO[bytes], igzip.IGzipFile(fileobj=file, mode="rb"))
    if re.match(rb"BZh\d1A", magic):
        return bz2.BZ2File(file)
    if magic == b"\xfd7zXZ\0":
        return lzma.LZMAFile(file)
    if not magic.startswith(b"PK\3\4"):
        return file
    archive = zipfile.ZipFile(file)
    members = [m for m in archive.infolist() if not m.is_dir() and "__MACOSX" not in m.filename]
    if _WORKBOOK_PARTS & set(archive.namelist()):
        file.seek(0)
        return file
    if len(members) != 1 or members[0].flag_bits & 1:
        raise InputError(
            f"{path.name} is a zip archive of {listing(m.filename for m in members)}; "
            "unpack it and give the file or the folder."
        )
    return archive.open(members[0])
