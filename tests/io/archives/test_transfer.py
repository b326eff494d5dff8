import errno
import gzip
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from archive_server import MANIFEST_450K, ArchiveServer

from panelsmith import progress
from panelsmith.errors import InputError
from panelsmith.io import limits
from panelsmith.io.archives import addresses, fetch, transfer
from panelsmith.io.archives.transfer import NotFoundError, TransferError

EPICV2 = f"/epicv2/{addresses.MANIFESTS['EPICv2'].path}"


@pytest.fixture(autouse=True)
def _short_waits(archives, monkeypatch):
    monkeypatch.setenv("PANELSMITH_TIMEOUT", "0.5")


def fetched():
    (path,) = fetch("manifest:450k")
    return path.read_bytes()


def entries():
    return [path.name for path in addresses.cache_folder().glob("manifests/[!.]*")]


def on_progress(callback):
    @contextmanager
    def display(description, total):
        yield lambda amount: callback(amount, total)

    return progress.shown_by(display)


def test_a_file_is_downloaded_once_with_progress(archives):
    seen = []
    with on_progress(lambda amount, total: seen.append(amount / total)):
        assert fetched() == fetched() == archives.files[MANIFEST_450K]
    assert sum(seen) == pytest.approx(1)
    assert len(archives.log) == 1


@pytest.mark.parametrize("fault", ["cut", "stall"])
def test_a_broken_download_resumes_where_it_stopped(archives, fault):
    archives.faults[MANIFEST_450K] = [fault]
    body = archives.files[MANIFEST_450K]
    assert fetched() == body
    assert archives.log[-1] == (MANIFEST_450K, f"bytes={len(body) // 2}-")


@pytest.mark.parametrize(
    "faults", [[503, 503], ["cut"] * 8, ["cut", "no-range"], ["cut", 416], ["cut", "/moved"]]
)
def test_passing_faults_and_redirects_give_the_whole_file(archives, faults):
    archives.files["/moved"] = archives.files[MANIFEST_450K]
    archives.faults[MANIFEST_450K] = list(faults)
    assert fetched() == archives.files[MANIFEST_450K]


@pytest.mark.parametrize(
    ("faults", "error", "words"),
    [
        ([404], NotFoundError, "^Not found"),
        ([503] * 9, TransferError, "^Transfer failed.*503"),
        (["cut"] * 99, TransferError, "^Transfer failed.*was cut"),
        ([MANIFEST_450K] * 99, TransferError, "^Transfer failed.*redirects"),
    ],
)
def test_not_found_and_failure_read_differently_and_cache_nothing(archives, faults, error, words):
    archives.faults[MANIFEST_450K] = list(faults)
    with pytest.raises(error, match=words):
        fetched()
    assert entries() == []


def test_a_file_that_changed_on_the_server_is_not_spliced(archives):
    archives.faults[MANIFEST_450K] = ["cut", 403]
    with pytest.raises(TransferError):
        fetched()
    archives.files[MANIFEST_450K] = newer = archives.files[MANIFEST_450K].replace(b"SIM", b"NEW")
    assert fetched() == newer


@pytest.mark.parametrize(
    "damage",
    [
        lambda body: body[:-20],
        lambda body: body[:-8] + bytes(4) + body[-4:],
        lambda body: b"<html>Please log in</html>",
        lambda body: b"",
    ],
)
def test_a_damaged_file_is_never_cached(archives, damage):
    body = gzip.compress(archives.files[MANIFEST_450K])
    archives.files[EPICV2] = damage(body)
    with pytest.raises(TransferError):
        fetch("manifest:epicv2")
    assert entries() == []
    archives.files[EPICV2] = body
    assert fetch("manifest:EPICv2")[0].read_bytes() == body


def test_sizes_beyond_the_limits_are_refused(archives, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_FLOOR", 1000)
    archives.files[EPICV2] = gzip.compress(b"0" * 10**6)
    with pytest.raises(InputError, match="expands"):
        fetch("manifest:epicv2")
    monkeypatch.setattr(transfer, "LARGEST_FILE", 1000)
    with pytest.raises(InputError, match="larger than the limit"):
        fetched()
    assert entries() == []


def test_too_little_room_is_noticed_before_the_download(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10))
    with pytest.raises(InputError, match="PANELSMITH_CACHE"):
        fetched()


@pytest.mark.parametrize(
    ("event", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), InputError)],
)
def test_ctrl_c_or_a_full_disk_leaves_no_entry(archives, event, raised):
    def interrupt(amount, total):
        if amount:
            raise event

    with on_progress(interrupt), pytest.raises(raised):
        fetched()
    assert entries() == []
    assert fetched() == archives.files[MANIFEST_450K]


def test_a_killed_process_leaves_no_entry_and_its_download_resumes(archives, monkeypatch):
    monkeypatch.setenv("PANELSMITH_TIMEOUT", "60")
    archives.files[MANIFEST_450K] *= 100
    archives.faults[MANIFEST_450K] = ["stall"]
    code = "from panelsmith.io.archives import fetch; fetch('manifest:450k')"
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        while process.poll() is None and not any(
            part.stat().st_size for part in addresses.cache_folder().glob("*/.partial/*/*.csv")
        ):
            time.sleep(0.02)
        process.kill()
    assert entries() == []
    assert fetched() == archives.files[MANIFEST_450K]
    assert archives.log[-1][1].startswith("bytes=")


def test_runs_at_the_same_time_share_one_download(archives):
    archives.faults[MANIFEST_450K] = ["stall"]
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(lambda _: fetched(), range(3))) == {archives.files[MANIFEST_450K]}
    assert len(archives.log) == 2


def test_offline_forbids_default_addresses_even_through_a_redirect(archives, monkeypatch):
    with ArchiveServer() as default:
        monkeypatch.setitem(addresses.DEFAULTS, "MANIFEST", f"{default.url}/manifest")
        archives.faults[MANIFEST_450K] = [default.url + MANIFEST_450K]
        with pytest.raises(InputError, match="PANELSMITH_OFFLINE"):
            fetched()
        monkeypatch.delenv("PANELSMITH_MANIFEST_URL")
        with pytest.raises(InputError, match="PANELSMITH_OFFLINE"):
            fetched()
        assert default.log == []
