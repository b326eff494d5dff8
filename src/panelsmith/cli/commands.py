"""Each command, as a thin call of the function of the same name."""

import json
from dataclasses import asdict
from inspect import signature, unwrap
from pathlib import Path
from typing import Annotated, Any

import typer

import panelsmith as ps
from panelsmith.cli import terminal
from panelsmith.cli.flags import Json, PlainCommand, PlainGroup, Quiet, takes
from panelsmith.options import commands
from panelsmith.options.planning import PlanOptions
from panelsmith.options.primers import PrimerOptions
from panelsmith.options.run import Writing
from panelsmith.options.study import InspectOptions, RunOptions
from panelsmith.results.gravity import warning_lines

app = typer.Typer(
    cls=PlainGroup,
    help=ps.__doc__,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
Data = Annotated[
    list[str], typer.Argument(metavar="DATA", help="One or more files, folders or accessions.")
]
ModelPath = Annotated[
    str,
    typer.Argument(
        metavar="MODEL", help="An analysis's model.json, or a table of features and weights."
    ),
]
RunPath = Annotated[str, typer.Argument(metavar="RUN", help="The folder of an analysis.")]
StudyPath = Annotated[
    str, typer.Argument(metavar="STUDY", help="A study.toml, or the folder of an analysis.")
]
ResultPath = Annotated[
    str | None, typer.Argument(metavar="RESULT", help="The folder of an analysis of two classes.")
]


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"panelsmith {ps.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Small cancer marker panels whose reported performance holds on new patients."""


def _analysis(name: str, *arguments: Any, quiet: bool, out: str | None, **options: Any) -> None:
    """Call the public function ``name``, and print its summary and the path of its report."""
    out = out or f"panelsmith-{name}"
    with terminal.running(quiet=quiet):
        result = getattr(ps, name)(*arguments, out=out, **options)
    if not quiet:
        tour = result.parts if name == "demo" else {}
        for folder, each in ({"": result} | tour).items():
            terminal.say("", repr(each), f"Report: {Path(out, folder, 'report.html')}")


@app.command(cls=PlainCommand)
@takes(commands.DemoOptions, Quiet)
def demo(**options: Any) -> None:
    """An offline tour: a simulated methylation cohort, and real cytology data."""
    _analysis("demo", **options)


@app.command(cls=PlainCommand)
@takes(Writing)
def examples(**options: Any) -> None:
    """Write the tutorials' simulated cohorts into --out (examples)."""
    with terminal.running(quiet=True):
        paths = ps.examples(options["out"] or "examples", force=options["force"])
    terminal.say(*map(str, paths))


@app.command(cls=PlainCommand)
@takes(InspectOptions, Json)
def inspect(data: Data, **options: Any) -> None:
    """Show what an analysis would read of DATA or a study file, and the likely next command."""
    as_json = options.pop("json")
    with terminal.running(quiet=as_json):
        found = ps.inspect(data, **options)
    if as_json:
        import msgspec

        typer.echo(json.dumps(msgspec.to_builtins(found), indent=2))
        return
    from panelsmith.cli.inspection import inspection_lines

    terminal.say(*inspection_lines(found))


@app.command(cls=PlainCommand)
@takes(RunOptions, Quiet)
def run(study: StudyPath, **options: Any) -> None:
    """Run the command that a study file names, with its cohorts and options."""
    quiet = options.pop("quiet")
    with terminal.running(quiet=True):
        from panelsmith.api.study import call_of

        name, given = call_of(study, RunOptions.from_keywords("run", options))
    commands_by_name = {
        each.callback.__name__: each.callback for each in app.registered_commands if each.callback
    }
    unset = dict.fromkeys(signature(getattr(ps, name)).parameters)
    unwrap(commands_by_name[name])(**unset | given, quiet=quiet)


@app.command(cls=PlainCommand)
@takes(commands.ClassifyOptions, Quiet)
def classify(data: Data, **options: Any) -> None:
    """Build and validate a diagnostic panel."""
    _analysis("classify", data, **options)


@app.command(cls=PlainCommand)
@takes(commands.SurvivalOptions, Quiet)
def survival(data: Data, **options: Any) -> None:
    """Build and validate a prognostic signature."""
    _analysis("survival", data, **options)


@app.command(cls=PlainCommand)
@takes(commands.RegressOptions, Quiet)
def regress(data: Data, **options: Any) -> None:
    """Build and validate a panel that predicts an amount."""
    _analysis("regress", data, **options)


@app.command(cls=PlainCommand)
@takes(commands.ScanOptions, Quiet)
def scan(data: Data, **options: Any) -> None:
    """Test every feature against a label, an endpoint or a target, with FDR."""
    _analysis("scan", data, **options)


@app.command(cls=PlainCommand)
@takes(commands.PredictOptions, Quiet)
def predict(model: ModelPath, data: Data, **options: Any) -> None:
    """Score new samples. --out is a folder or a .tsv or .csv file (predictions.tsv)."""
    quiet = options.pop("quiet")
    out = options.pop("out") or "predictions.tsv"
    with terminal.running(quiet=quiet):
        from panelsmith.api.models import pages_path, predictions_path

        loaded = ps.load_model(model)
        table = ps.predict(loaded, data, out=out, **options)
    if not quiet:
        terminal.say(
            terminal.call_counts(table),
            *terminal.horizon_lines(loaded.at_horizon(options["horizon"])),
            *warning_lines(table.attrs["warnings"]),
            f"Table: {predictions_path(out)}",
        )
        if options["report"]:
            terminal.say(f"A page for each patient: {pages_path(out)}")


@app.command(cls=PlainCommand)
@takes(commands.AdaptOptions, Quiet)
def adapt(model: ModelPath, data: Data, **options: Any) -> None:
    """Learn a new laboratory's scale from its samples, without outcomes, as a new model."""
    _analysis("adapt", model, data, **options)


@app.command(cls=PlainCommand)
@takes(commands.RecalibrateOptions, Quiet)
def recalibrate(model: ModelPath, data: Data, **options: Any) -> None:
    """Carry a panel's markers to PCR or to another laboratory, as a new model."""
    _analysis("recalibrate", model, data, **options)


@app.command(cls=PlainCommand)
@takes(commands.ValidateOptions, Quiet)
def validate(model: ModelPath, data: Data, **options: Any) -> None:
    """Test a saved model or a signature in independent cohorts."""
    _analysis("validate", model, data, **options)


@app.command(cls=PlainCommand)
@takes(PlanOptions, Json)
def plan(result: ResultPath = None, **options: Any) -> None:
    """Say how many cases and controls a validation study needs."""
    as_json = options.pop("json")
    with terminal.running(quiet=True):
        found = ps.plan(result, **options)
    totals = {"cases": found.cases, "controls": found.controls}
    terminal.say(json.dumps(totals | asdict(found), indent=2) if as_json else repr(found))


@app.command(cls=PlainCommand)
@takes(PrimerOptions, Quiet)
def primers(run: RunPath, **options: Any) -> None:
    """Design methylation-specific PCR. --out is a folder or a .tsv or .csv file (primers.tsv)."""
    quiet = options.pop("quiet")
    with terminal.running(quiet=quiet):
        from panelsmith.api.primers import FILE_NAME
        from panelsmith.io.writing import table_path

        out = options.pop("out") or FILE_NAME
        table = ps.primers(run, out=out, **options)
    if not quiet:
        terminal.say(
            f"{table['forward'].count():,} of {len(table):,} markers have primers and a probe, "
            f"checked against {table.attrs['bases_searched']:,} bases of genome. "
            "None has met a bench: try each on methylated, unmethylated and unconverted DNA.",
            *warning_lines(table.attrs["warnings"]),
            f"Table: {table_path(out, FILE_NAME)}",
        )


@app.command(cls=PlainCommand)
@takes(commands.ConvertOptions, Quiet)
def convert(data: Data, **options: Any) -> None:
    """Read and join data once, and store it as h5ad."""
    quiet = options.pop("quiet")
    with terminal.running(quiet=quiet):
        cohort = ps.convert(data, **options)
    if not quiet:
        terminal.say(*warning_lines(cohort.notices), f"Stored {cohort} in {options['out']}")


@app.command(cls=PlainCommand)
@takes(Quiet)
def fetch(
    accessions: Annotated[list[str], typer.Argument(help="GSE66695, TCGA-BRCA or manifest:450k.")],
    **options: Any,
) -> None:
    """Download public data into the cache, and print where it is."""
    with terminal.running(**options):
        paths = [path for accession in accessions for path in ps.fetch(accession)]
    terminal.say(*map(str, paths))
