"""How TCGA's arrayed samples were preserved, from the Genomic Data Commons."""

from collections import defaultdict
from pathlib import Path
from urllib.parse import urlencode

import msgspec

from panelsmith.io.archives import transfer
from panelsmith.io.archives.addresses import Remote
from panelsmith.io.archives.cache import entry

PARTLY_FFPE = "partly FFPE"
_PAGE_SIZE = 1000
_MOST_FILES = 100_000


class _Sample(msgspec.Struct):
    submitter_id: str
    preservation_method: str | None = None


class _Case(msgspec.Struct):
    samples: list[_Sample] = []


class _File(msgspec.Struct):
    cases: list[_Case] = []


class _Pagination(msgspec.Struct):
    total: int


class _Page(msgspec.Struct):
    hits: list[_File]
    pagination: _Pagination


class _Answer(msgspec.Struct):
    data: _Page


def fetch_preservation(project: str) -> Path:
    """A table of ``sample`` (without its vial, as in Xena) and ``preservation_method``."""

    def write(path: Path) -> None:
        methods = defaultdict(set)
        for sample in _arrayed_samples(project):
            methods[sample.submitter_id[:15]].add(sample.preservation_method or "Unknown")
        rows = [f"{sample}\t{_overall_method(methods[sample])}\n" for sample in sorted(methods)]
        path.write_text("".join(["sample\tpreservation_method\n", *rows]), "utf-8")

    return entry(Remote("GDC", "preservation.tsv", project).cached, write)


def _overall_method(methods: set[str]) -> str:
    return PARTLY_FFPE if "FFPE" in methods and len(methods) > 1 else min(methods)


def _arrayed_samples(project: str) -> list[_Sample]:
    """List the samples by their files: most cases also have an FFPE slide that no array saw."""
    wanted = {"cases.project.project_id": project, "data_type": "Methylation Beta Value"}
    tests = [{"op": "in", "content": {"field": f, "value": [v]}} for f, v in wanted.items()]
    query = {
        "filters": msgspec.json.encode({"op": "and", "content": tests}),
        "fields": "cases.samples.submitter_id,cases.samples.preservation_method",
        "sort": "file_id:asc",
        "size": _PAGE_SIZE,
    }
    remote = Remote("GDC", "files", project)
    url = remote.url
    files: list[_File] = []
    while True:
        answer = transfer.page(remote, urlencode(query | {"from": len(files)}))
        try:
            page = msgspec.json.decode(answer, type=_Answer).data
        except msgspec.DecodeError as error:
            raise transfer.TransferError(url, f"the answer is not GDC's ({error})") from error
        if not page.pagination.total:
            raise transfer.NotFoundError(f"Not found: GDC lists no methylation for {project}.")
        if not page.hits or page.pagination.total > _MOST_FILES:
            raise transfer.TransferError(url, "its pages do not add up to its count of files")
        files += page.hits
        if len(files) >= page.pagination.total:
            return [sample for file in files for case in file.cases for sample in case.samples]
