"""What it takes to repeat the run."""

from collections.abc import Iterator

from panelsmith.report.blocks import Block, Table, Text
from panelsmith.results.common import Analysis


def repeat(record: Analysis) -> Iterator[Block]:
    run = record.run
    yield Text(run.command, "code")
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    yield Text(f"Seed {run.seed}. Versions: {versions}. results.json has every option.", "note")
    if run.inputs:
        rows = [[source.name, source.sha256] for source in run.inputs]
        yield Table("Input files", ["File", "SHA-256"], rows, words=["SHA-256"])
    else:
        yield Text("The data came from memory, so there is no file to check.", "note")
