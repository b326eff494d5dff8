"""A loopback stand-in for GEO, Xena, GDC and the manifests, with simulated content and faults.

In a test, `from archive_server import archives` gives a fixture that points panelsmith at a fresh
server and an empty cache. By hand, `python tests/archive_server.py` prints the variables to export.

GSE1001   one series matrix; `source_name` is Tumor or Normal
GSE1002   the same on two platforms, which share 150 probes
GSE1003   an empty series table, and a supplementary table whose columns are sample titles
TCGA-SIM  160 tumours and 8 normals, with OS, PFI and two subtypes; the first 3 tumours are FFPE
"""

import gzip
import json
import tempfile
import threading
import zlib
from contextlib import suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np
import pandas as pd
import pytest

from panelsmith import simulate
from panelsmith.io.archives.addresses import DEFAULTS, MANIFESTS

SERIES = "/geo/series/GSE1nnn"
MANIFEST_450K = f"/manifest/{MANIFESTS['450K'].path}"
GDC_PAGE = 50


class ArchiveServer(ThreadingHTTPServer):
    """Serves ``files`` by path, lists their folders, and pages ``hits`` as GDC does.

    ``faults[path]`` is a list, spent one a request: an HTTP status, "cut", "stall", "no-range",
    or an address to redirect to. As at NCBI, a 429 comes with Retry-After; as on S3, where Xena
    keeps its files, a missing one is a 403.
    ``log`` holds each request's path and Range header.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        files, self.hits = _content()
        self.files, self.faults, self.log = dict(files), {}, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    @property
    def environment(self):
        addresses = {f"PANELSMITH_{name}_URL": f"{self.url}/{name.lower()}" for name in DEFAULTS}
        return addresses | {"PANELSMITH_OFFLINE": "1", "no_proxy": "127.0.0.1"}

    def body(self, path, query):
        if path == "/gdc/files":
            start, size = int(query["from"][0]), min(int(query["size"][0]), GDC_PAGE)
            hits = self.hits if "TCGA-SIM" in query["filters"][0] else []
            paging = {"from": start, "size": size, "total": len(hits)}
            data = {"hits": hits[start : start + size], "pagination": paging}
            return json.dumps({"data": data}).encode()
        if path.endswith("/"):
            names = [name.removeprefix(path) for name in self.files if name.startswith(path)]
            links = "".join(f'<a href="{name}">{name}</a>\n' for name in ["/geo/", *names])
            return f"<html><pre>{links}</pre></html>".encode() if names else None
        return self.files.get(path)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        path, wanted = unquote(address.path), self.headers["Range"]
        server.log.append((path, wanted))
        fault = server.faults[path].pop(0) if server.faults.get(path) else ""
        body = server.body(path, parse_qs(address.query))
        if isinstance(fault, int):
            return self.answer(fault, {"Retry-After": 1} if fault == 429 else None)
        if "/" in fault:
            return self.answer(302, {"Location": fault})
        if body is None:
            return self.answer(403 if path.startswith(("/xena/", "/pancan/")) else 404)
        status, headers = 200, {"ETag": f'"{zlib.crc32(body)}"'}
        if wanted and fault != "no-range" and self.headers["If-Range"] == headers["ETag"]:
            start = int(wanted.removeprefix("bytes=").rstrip("-"))
            if start >= len(body):
                return self.answer(416)
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            status, body = 206, body[start:]
        self.answer(status, headers, len(body))
        with suppress(ConnectionError):
            self.wfile.write(body[: len(body) // 2] if fault in ("cut", "stall") else body)
        if fault == "stall":
            server.closing.wait(60)
        return None

    def answer(self, status, headers=None, length=0):
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": length}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def archives(monkeypatch, tmp_path):
    with ArchiveServer() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("PANELSMITH_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("PANELSMITH_TIMEOUT", "2")
        yield server


@cache
def geo_truth():
    """Betas (probes x GSM numbers) and each sample's status."""
    cohort = simulate.methylation(60, 200, effect=2.5)
    names = [f"GSM{1000 + i}" for i in range(60)]
    betas = pd.DataFrame(cohort.values, cohort.features.index, names).astype(float).round(4)
    return betas, cohort.samples["status"].set_axis(names)


@cache
def tcga_truth():
    """Betas (probes x barcodes) and each sample's outcome and subtype."""
    cohort = simulate.survival(168, 200, effect=0.8, event_rate=0.6)
    names = [f"TCGA-ZZ-{i % 160:04d}-{'01' if i < 160 else '11'}" for i in range(168)]
    betas = pd.DataFrame(cohort.values, cohort.features.index, names).astype(float).round(4)
    # As in Xena, a normal repeats its patient's outcome.
    sheet = cohort.samples.iloc[np.arange(168) % 160].set_axis(names)
    return betas, sheet.assign(subtype=[*["LumA", "Basal"] * 80, *[None] * 8])


def series_matrix(betas, platform="GPL13534"):
    def row(key, cells):
        return "\t".join([f"!Sample_{key}", *(f'"{cell}"' for cell in cells)]) + "\n"

    text = (
        f'!Series_title\t"Simulated"\n!Series_platform_id\t"{platform}"\n\n'
        + row("title", [f"patient {name[3:]}" for name in betas])
        + row("geo_accession", betas)
        + row("source_name_ch1", geo_truth()[1][betas.columns])
        + row("platform_id", [platform] * betas.shape[1])
        + "!series_matrix_table_begin\n"
        + _tsv(betas, "ID_REF").decode()
        + "!series_matrix_table_end\n"
    )
    return gzip.compress(text.encode(), 1)


def manifest(probes):
    """Illumina's layout. Probe j lies in the promoter of SIM<j // 4>, on an island."""
    rows = "".join(
        f"{probe},{probe},37,1,{10_000 + 100 * j},SIM{j // 4},TSS200,Island\n"
        for j, probe in enumerate(probes)
    )
    return (
        "Illumina, Inc.,,\n[Heading],,\nAssay Format,Infinium 2,\n[Assay],,\n"
        "IlmnID,Name,Genome_Build,CHR,MAPINFO,UCSC_RefGene_Name,UCSC_RefGene_Group,"
        f"Relation_to_UCSC_CpG_Island\n{rows}[Controls],,\n21630339,STAINING,-99,DNP(20K)\n"
    ).encode()


def _tsv(table, corner):
    return table.to_csv(sep="\t", index_label=corner, lineterminator="\n").encode()


@cache
def _content():
    betas, (tcga, sheet) = geo_truth()[0], tcga_truth()
    titled = betas.rename(columns=lambda name: f"patient {name[3:]}").iloc[:, ::-1]
    patients = sheet.index.str[:12]
    outcomes = sheet[["OS", "OS.time"]].assign(
        PFI=sheet["OS"], **{"PFI.time": sheet["OS.time"]}, _PATIENT=patients, Redaction=""
    )
    clinical = pd.DataFrame(
        {
            "_PATIENT": patients,
            "age_at_initial_pathologic_diagnosis": sheet["age"],
            "pathologic_stage": ["Stage I", "Stage IIA", "Stage IIIB"] * 56,
            "_GENOMIC_ID_TCGA_SIM_hMethyl450": sheet.index,
            "sample_type": ["Primary Tumor"] * 160 + ["Solid Tissue Normal"] * 8,
        }
    )
    subtypes = pd.DataFrame({"Subtype_Selected": "SIM." + sheet["subtype"].fillna("Normal")})
    files = {
        f"{SERIES}/GSE1001/matrix/GSE1001_series_matrix.txt.gz": series_matrix(betas),
        f"{SERIES}/GSE1002/matrix/GSE1002-GPL13534_series_matrix.txt.gz": series_matrix(
            betas.iloc[:175, :30]
        ),
        f"{SERIES}/GSE1002/matrix/GSE1002-GPL21145_series_matrix.txt.gz": series_matrix(
            betas.iloc[:24:-1, 30:], "GPL21145"
        ),
        f"{SERIES}/GSE1003/matrix/GSE1003_series_matrix.txt.gz": series_matrix(betas.iloc[:0]),
        f"{SERIES}/GSE1003/suppl/GSE1003_RAW.tar": b"never read",
        f"{SERIES}/GSE1003/suppl/filelist.txt": b"never read",
        f"{SERIES}/GSE1003/suppl/GSE1003_signal_intensities.txt.gz": b"never read",
        f"{SERIES}/GSE1003/suppl/GSE1003_processed.txt.gz": gzip.compress(_tsv(titled, "ID_REF")),
        "/xena/TCGA.SIM.sampleMap/HumanMethylation450.gz": gzip.compress(_tsv(tcga, "sample"), 1),
        "/xena/TCGA.SIM.sampleMap/SIM_clinicalMatrix": _tsv(clinical.iloc[::-1], "sampleID"),
        "/xena/survival/SIM_survival.txt": _tsv(outcomes, "sample"),
        "/pancan/TCGASubtype.20170308.tsv.gz": gzip.compress(_tsv(subtypes, "sampleID")),
        MANIFEST_450K: manifest(betas.index),
    }
    vials = [(f"{name}A", "FFPE" if i < 3 else "OCT") for i, name in enumerate(sheet.index)]
    hits = [
        {"cases": [{"samples": [{"submitter_id": vial, "preservation_method": how}]}]}
        for vial, how in reversed(vials)
    ]
    return files, tuple(hits)


if __name__ == "__main__":
    with ArchiveServer() as server, tempfile.TemporaryDirectory() as folder:
        for name, value in (server.environment | {"PANELSMITH_CACHE": folder}).items():
            print(f"export {name}={value}", flush=True)
        with suppress(KeyboardInterrupt):
            server.closing.wait()
