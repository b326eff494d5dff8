import gzip

import pytest

from panelsmith.io.parsing import delimited


@pytest.fixture(autouse=True, scope="module")
def _as_large_files_are_parsed():
    """These tests' files are tiny, and would never reach the compiled parser."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "SMALL_BYTES", 0)
        yield


@pytest.fixture
def write(tmp_path):
    """Save text or bytes under a name, gzipped if the name says so, and return the path."""

    def save(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes) else content.encode(encoding)
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return save


@pytest.fixture
def betas(write):
    """Save a matrix of two probes whose first row is 0.01, 0.02, ... for the samples named."""

    def save(*samples, name="beta.tsv"):
        first = "\t".join(str((i + 1) / 100) for i in range(len(samples)))
        header = "\t".join(["ID_REF", *samples])
        return write(name, f"{header}\ncg00000001\t{first}\ncg00000002" + "\t0.5" * len(samples))

    return save
