"""Every flag, declared once; a command lists those that it takes."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

Command = Callable[..., None]
_MANY = list[str]

# group -> name -> (type, placeholder, help)
_FLAGS: dict[str, dict[str, tuple[Any, str | None, str]]] = {
    "Samples": {
        "samples": (_MANY, "FILE", "A sample sheet, joined by identifier. Repeatable."),
        "id": (str, "COL", "The identifier column, where it is not found unasked."),
        "sheet": (str, "NAME", "The worksheet of a workbook."),
        "columns": (str, "A,B", "Names for the columns of a table without a header."),
        "where": (_MANY, "RULE", "Keep samples: COL=A,B or COL!=A or STUDY:COL=A. Repeatable."),
        "merge": (_MANY, "RULE", "Pool values: COL:NEW=A,B. Repeatable."),
        "rename": (_MANY, "OLD=NEW", "Rename a sample column. Repeatable."),
        "derive": (_MANY, "COL=REGEX", "Make a column from sample names. Repeatable."),
        "group": (str, "COL", "What stays together. Patients and duplicates are found unasked."),
        "batch": (str, "COL", "Technical batches, checked for confounding with the outcome."),
        "study": (str, "COL", "Studies within one file."),
    },
    "Outcome": {
        "label": (str, "COL", "The sample column that holds the classes."),
        "positive": (str, "A[,B]", "The value or values of cases."),
        "negative": (str, "C[,D]|rest", "The value or values of controls."),
        "endpoint": (str, "OS[,PFI]", "Survival endpoints, such as OS with OS.time."),
        "time": (str, "COL", "The follow-up time, with --event."),
        "event": (str, "COL", "1 for an event and 0 for censoring, with --time."),
        "by": (str, "COL", "One analysis for each value of this column."),
        "horizon": (float, "T", "The time of survival probabilities, in the unit of training."),
    },
    "Features": {
        "assay": (str, "KIND", "beta, m-value, counts, rpkm or table; inferred by default."),
        "orientation": (str, "KIND", "What the rows are, features or samples, if that is unclear."),
        "lengths": (str, "FILE", "Gene lengths and ids, for RPKM and for matching studies."),
        "to": (str, "rpkm", "Convert counts to this unit."),
        "harmonize": (
            str,
            "NAME",
            "log, rank, standard, minmax, combat, reference-combat, per-study.",
        ),
        "umap": (bool, None, "Add a UMAP of the samples to the report (extra: umap)."),
        "annotation": (str, "FILE", "A manifest or a table of genes, regions and positions."),
        "keep_masked": (bool, None, "Keep cross-reactive, SNP and sex-chromosome probes."),
        "features": (str, "A,B", "Use only these features; they are flagged, never masked."),
        "exclude": (str, "A,B", "Never use these features or columns."),
        "features_in": (str, "DATA", "Use only the features that this other cohort also has."),
        "covariates": (str, "A,B", "Clinical variables to adjust for and compare against."),
        "top": (int, "K", "How many features the screen keeps (2,000; 200 for sparse Cox)."),
        "fdr": (float, "Q", "The false discovery rate that features must pass (none; scan: 0.05)."),
        "min_delta": (float, "D", "The least difference between the classes' means."),
        "background": (str, "FILE", "Betas of a background, such as blood, to be quiet in."),
    },
    "Model": {
        "model": (
            str,
            "NAME[,NAME]",
            "lasso (default), elastic-net, ridge, forest, svm, boosting, bayes; "
            "for survival distilled (default), lasso, elastic-net, ridge, subsets; "
            "for images pretrained (default, if installed), cnn.",
        ),
        "max_panel": (int, "N", "The largest panel; 0 is no limit (the default; survival: 12)."),
        "c": (str, "C[,C]", "Fixed penalties, as scikit-learn's C, instead of the default grid."),
        "rank_by": (str, "c-index|auc", "What ranks the combinations of --model subsets."),
        "prior": (_MANY, "PRIOR", "For bayes: horseshoe (default), normal, FEATURE=normal(1,0.5)."),
        "prevalence": (float, "P", "The share of positives where the test would be used."),
        "comparator": (_MANY, "NAME:SENS,SPEC", "Another test, for the screening table."),
        "threshold": (
            str,
            "RULE",
            "youden (default), 0.5, cost:10, sensitivity:0.95, specificity:0.99.",
        ),
    },
    "Images": {
        "backbone": (str, "NAME|DIR", "Of --model pretrained (facebook/dinov2-small)."),
        "network": (str, "KIND", "Of --model cnn: default, or the published settings."),
        "image_size": (int, "N", "The side in pixels that cnn works at (64; published: 112)."),
        "epochs": (int, "N", "Passes over the training images (40; published: 20)."),
        "batch_size": (int, "N", "Images a step (16)."),
        "learning_rate": (float, "R", "The step size (0.003; published: 0.005)."),
    },
    "Validation": {
        "split": (str, "KIND", "cv (default), holdout, or study (default for several studies)."),
        "folds": (int, "N", "Cross-validation folds (5)."),
        "repeats": (int, "N", "Repeats (3 up to 300 samples, else 1)."),
        "test_size": (float, "F", "The share of samples in the holdout (0.25)."),
        "test_study": (str, "NAME", "The one study to test on."),
        "stratify": (str, "COL", "Balance the folds on this column too."),
        "subgroup": (str, "COL", "Also report performance within each value of this column."),
        "rediscover": (bool, None, "Repeat the discovery here, and report the panels' overlap."),
        "shared_ids": (str, "same|different", "Whether samples with training ids are the same."),
        "permutations": (int, "N", "0 turns the test off (1,000, or fewer where that is slow)."),
    },
    "Run": {
        "out": (str, "PATH", "Where to write (for an analysis: panelsmith-COMMAND)."),
        "force": (bool, None, "Replace an earlier result."),
        "seed": (int, "N", "The seed of every random choice (0)."),
        "jobs": (int, "N", "Threads (every core)."),
        "memory": (str, "SIZE", "The memory to stay within, such as 4GB (what is free)."),
        "scheduler": (str, "ADDRESS", "Spread the work over this Dask scheduler's workers."),
        "json": (bool, None, "Print JSON."),
        "quiet": (bool, None, "Show no progress and no summary."),
    },
}

READING = "samples id sheet columns where merge rename derive assay orientation lengths to memory"
SCOPE = (
    f"{READING} group batch study harmonize annotation keep_masked features exclude features_in "
    "covariates fdr"
)
PANEL = (
    "top model max_panel c split folds repeats test_size test_study stratify subgroup "
    "permutations umap"
)
IMAGES = "backbone network image_size epochs batch_size learning_rate"
RUN = "out force seed jobs scheduler quiet"


def takes(names: str, required: str = "") -> Callable[[Command], Command]:
    """Give a command these flags after its own arguments; they arrive as keywords."""
    wanted = {*names.split(), *required.split()}

    def decorate(command: Command) -> Command:
        own = [p for p in signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
        own += [
            _parameter(group, name, required=name in required.split())
            for group, flags in _FLAGS.items()
            for name in flags
            if name in wanted
        ]
        command.__signature__ = Signature(own)  # type: ignore[attr-defined]
        return command

    return decorate


def _parameter(group: str, name: str, *, required: bool) -> Parameter:
    kind, placeholder, text = _FLAGS[group][name]
    option = typer.Option(
        "--" + name.replace("_", "-"),
        metavar=placeholder or " ",  # else a switch seems to take a <bool>
        help=text,
        rich_help_panel=group,
        show_default=False,
    )
    kind, default = (bool, False) if kind is bool else (kind | None, None)
    return Parameter(
        name,
        Parameter.KEYWORD_ONLY,
        default=Parameter.empty if required else default,
        annotation=Annotated[kind, option],
    )
