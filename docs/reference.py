"""The reference pages, written from the code's options, tables, records and docstrings."""

import ast
import dataclasses
import inspect
import re
import typing
from importlib import import_module
from itertools import groupby, pairwise

import msgspec
import typer

import panelsmith as ps
from panelsmith.assays import ASSAY_TYPES
from panelsmith.cli.commands import app
from panelsmith.io.archives.addresses import DEFAULTS
from panelsmith.io.layouts.known import KNOWN
from panelsmith.io.methylation.formats import FORMATS
from panelsmith.model.panel_model import PanelModel
from panelsmith.options.declaration import Options, flag
from panelsmith.results.schema import record_kinds

COMMANDS = typer.main.get_command(app).commands

# Each topic of the page of rules: its label, its title, and the modules that define it.
RULES = [
    ("assays", "How the assay is told", "assays.inference model.scales model.leveling"),
    ("sheets", "Sheets and tables", "io.matrices.clinical_tables io.samples.studies io.tcga"),
    ("receptors", "Receptor subtypes", "clinical.receptors"),
    ("archives", "Archives", "io.archives io.archives.transfer"),
    ("limits", "Limits on input", "io.limits"),
    ("arrays", "Methylation arrays", "io.methylation.noob io.methylation.scans io.masks"),
    ("calls", "Methylation calls", "io.methylation.formats model.reads"),
    ("batches", "Batches", "prepare.batches report.extras.other_columns"),
    ("columns", "Doubtful columns", "prepare.leaks prepare.copies prepare.later_columns"),
    ("duplicates", "Duplicates", "assays.duplicates prepare.audits"),
    ("screen", "The screen", "learners.screen learners.sharing prepare.splines"),
    ("auto", "The default model", "learners.auto learners.evidence learners.selection"),
    ("curves", "Curves, and panels without a limit", "learners.hinges learners.unlimited"),
    ("pairs", "Pairs", "learners.pairs"),
    ("penalised", "Penalised models", "learners.penalized learners.paths"),
    ("survival", "Other survival models", "learners.distilled learners.subsets"),
    ("bayes", "The Bayesian model", "learners.bayes learners.chains"),
    ("intervals", "Intervals", "resampling.intervals resampling.bootstrap"),
    ("permutations", "The permutation test", "resampling.permutation resampling.stopping"),
    ("roc", "The ROC curve", "outcomes.classes.screening"),
    ("scans", "Scans and regions", "stats.linear stats.cox stats.regions pipeline.region_scan"),
    ("adapting", "Laboratories", "learners.transforms.study_scales model.adaptation"),
    ("new-values", "New values", "model.laboratories model.ranges model.plausibility"),
    ("hashes", "Recognising training samples", "model.fingerprints model.value_hashes"),
    ("random", "Random panels", "pipeline.external.random_panels"),
    ("plasma", "Backgrounds", "prepare.background learners.silent model.anchors"),
    ("pcr", "PCR", "assays.pcr model.pcr stats.detection_limit"),
    ("cells", "Cell fractions", "stats.deconvolution"),
    ("images", "Images", "io.images.marks assays.twins learners.lesion learners.cnn"),
    ("sizes", "Sample sizes", "stats.sample_size stats.development_size"),
    ("primers", "Primers", "msp.oligos msp.designs msp.thermodynamics msp.specificity"),
]
# Constants that bear on speed, memory or rounding, and so on no result.
_MECHANICAL = re.compile(
    r"AT_ONCE|STREAM|TIE$|BLOCK|CHUNK|UNIT|BATCH|SPARE|SPEED|STRIDE|DECIMALS|DIGITS|FLAT|CELLS"
    r"|TOP_|_A_FEATURE|NAMED|SHOWN|TRIED|USUAL_PRODUCTS|REMEMBERED"
)
_REMARK = re.compile(r"  # (?!type:|noqa)(.*)")


def commands():
    """List every command with its flags."""
    yield "(commands)=\n# Every command and flag\n"
    yield "Each flag is also a keyword in Python, with `_` for `-`.\n"
    explained = {each.flag: each.help for each in _explained_flags()}
    for name, command in COMMANDS.items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        own = [each for each in command.params if each not in arguments]
        usage = " ".join(["panelsmith", name, *(each.metavar or each.name for each in arguments)])
        yield f"## {name}\n\n{command.help}\n\n```text\n{usage}\n```\n"
        headings = list(dict.fromkeys(each.rich_help_panel for each in own))
        own.sort(key=lambda each: headings.index(each.rich_help_panel))
        for heading, group in groupby(own, lambda each: each.rich_help_panel):
            rows = []
            for each in group:
                typed = each.opts[0]
                meaning = each.help
                if typed in explained and meaning.startswith(explained[typed]):
                    meaning += f" [More](#flag{typed[1:]})"
                rows.append([f"`{typed} {each.metavar or ''}".strip() + "`", meaning])
            yield _table([heading or "", ""], rows)


class _ExplainedFlag(typing.NamedTuple):
    flag: str
    help: str
    details: str


def _explained_flags():
    """Find the options that have a docstring below their declaration."""
    found = {}
    for group in _subclasses(Options):
        for node, details in _assignments(ast.parse(inspect.getsource(group)).body[0].body):
            if details:
                name = node.target.id
                option = group.__dataclass_fields__[name].metadata["option"]
                found[name] = _ExplainedFlag(flag(name), option.help, details)
    return sorted(found.values())


def flags():
    """Give the details of flags that need more than their line of help."""
    yield "(flags)=\n# Flags in detail\n"
    for each in _explained_flags():
        yield f"(flag{each.flag[1:]})=\n## `{each.flag}`\n\n{each.help}\n\n{each.details}\n"


def layouts():
    """Tabulate the assays, and the layouts of instruments' and pipelines' files."""
    yield "# Assays and file layouts\n\n(assay-table)=\n## Assays\n"
    yield _table(
        ["`--assay`", "The values", "Analysed as", "With `--reference`"],
        [
            [
                f"`{name}`",
                kind.described,
                kind.scale or "they are",
                (kind.relative_scale or "").format("the reference genes"),
            ]
            for name, kind in ASSAY_TYPES.items()
            if not kind.pictured
        ],
    )
    yield "(layouts)=\n## Exports\n"
    yield (
        "An export is recognised by the names of its columns, whatever their case and punctuation. "
        "Of several kinds of value, the first that a file has is read, and `--values` chooses "
        "another; `*` stands for a sample's name. Control probes and wells, decoys and "
        "contaminants are left out, and are not used to normalise the values.\n"
    )
    rows = []
    for each in sorted(KNOWN, key=lambda each: each.name.lower()):
        assays = dict.fromkeys([each.assay, *each.values.values(), *each.units.values()])
        features = _examples(each.feature or each.region)
        rows.append([each.name, features, _examples(each.values), _examples(filter(None, assays))])
    yield _table(["Layout", "Features", "Values", "Assay"], rows)
    yield (
        "To add a layout, add a `FileLayout` to `src/panelsmith/io/layouts/known.py` and an "
        "example to `tests/io/layouts/test_known.py`. It needs no parser.\n"
    )
    yield "(call-formats)=\n## Methylation calls\n"
    yield "A `position` counts from 1 and a `start` from 0. A dash is a column that is not used.\n"
    yield _table(
        ["Format", "Columns"],
        [[each.name, each.columns] for each in FORMATS],
    )
    yield "(addresses)=\n## Archives' addresses\n\nSet a variable to use a mirror.\n"
    yield _table(
        ["Variable", "Default"],
        [[f"`PANELSMITH_{name}_URL`", f"`{url}`"] for name, url in DEFAULTS.items()],
    )


def rules():
    """Give the docstrings and the constants of the modules that define each method."""
    yield "(rules)=\n# Formulas and exact rules\n"
    yield "This page is for methodologists. Each part is taken from the module that it names.\n"
    for label, title, modules in RULES:
        yield f"(rules-{label})=\n## {title}\n"
        for name in modules.split():
            module = import_module(f"panelsmith.{name}")
            yield f"**`{name}`.** {inspect.getdoc(module)}\n"
            if rows := list(_constants(module)):
                yield _table(["Constant", "Value", "Note"], rows)


def _constants(module):
    source = inspect.getsource(module)
    lines = source.splitlines()
    for node, docstring in _assignments(ast.parse(source).body):
        name = ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
        value = getattr(module, name, None)
        numbers = value if isinstance(value, tuple | range) else [value]
        if not all(isinstance(each, int | float) for each in numbers) or _MECHANICAL.search(name):
            continue
        shown = f"{value[0]} to {value[-1]}" if isinstance(value, range) else None
        shown = shown or ", ".join(f"{each:,.12g}" for each in numbers)
        yield [name.strip("_").replace("_", " ").lower(), shown, docstring or _comment(node, lines)]


def fields():
    """List the fields of every record that results.json and model.json can hold."""
    yield "(stored-fields)=\n# Every stored field\n"
    yield "A number that cannot be had is `null` or absent, never NaN.\n"
    seen = {}
    yield "## results.json\n\nIts `kind` says which record the file holds.\n"
    yield _table(
        ["`kind`", "Record"],
        [[f"`{kind}`", each.__name__] for kind, each in record_kinds().items()],
    )
    for each in record_kinds().values():
        yield from _records(each, seen)
    yield "## model.json\n"
    yield from _records(PanelModel, seen)


def _records(kind, seen):
    """Describe the records within a type, each once and before those that it holds."""
    for each in typing.get_args(kind):
        yield from _records(each, seen)
    if not _is_record(kind) or kind in seen:
        return
    seen[kind] = True
    source = inspect.getsource(kind)
    tree = ast.parse(source).body[0]
    summary, _, attributes = (ast.get_docstring(tree) or "").partition("Attributes\n----------\n")
    notes = {
        name: note
        for names, note in re.findall(r"(?m)^(\S.*)\n((?: +.*\n?)+)", attributes)
        for name in names.split(", ")
    }
    yield f"### {kind.__name__}\n\n{summary}\n"
    parents = list(filter(_is_record, kind.__bases__))
    if parents:
        yield f"It also has the fields of {', '.join(each.__name__ for each in parents)}.\n"
    rows = [
        [
            f"`{node.target.id}`",
            f"`{ast.unparse(node.annotation)}`",
            notes.get(node.target.id) or docstring or _comment(node, source.splitlines()),
        ]
        for node, docstring in _assignments(tree.body)
        if isinstance(node, ast.AnnAssign) and "ClassVar" not in ast.unparse(node.annotation)
    ]
    if rows:
        yield _table(["Field", "Type", "Note"], rows)
    for each in [*parents, *typing.get_type_hints(kind).values()]:
        yield from _records(each, seen)


def _is_record(kind):
    if not isinstance(kind, type) or not kind.__module__.startswith("panelsmith"):
        return False
    return dataclasses.is_dataclass(kind) or issubclass(kind, msgspec.Struct)


def functions():
    """List the public functions and classes, for Sphinx to document."""
    yield "Every function and class\n========================\n"
    for name in ps.__all__:
        if inspect.isclass(found := getattr(ps, name)):
            yield f".. autoclass:: panelsmith.{name}\n   :members:\n"
        elif callable(found):
            yield f".. autofunction:: panelsmith.{name}\n"


PAGES = {
    "commands.md": commands,
    "flags.md": flags,
    "layouts.md": layouts,
    "rules.md": rules,
    "fields.md": fields,
    "functions.rst": functions,
}


def _subclasses(kind):
    for each in kind.__subclasses__():
        yield each
        yield from _subclasses(each)


def _assignments(body):
    """Pair each assignment with the docstring that follows it, or with an empty text."""
    for node, following in pairwise([*body, None]):
        if isinstance(node, ast.Assign | ast.AnnAssign):
            is_text = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
            yield node, inspect.cleandoc(following.value.value) if is_text else ""


def _comment(node, lines):
    """Return the comment that ends an assignment's line, or else the one above it."""
    if remark := _REMARK.search(lines[node.end_lineno - 1]):
        return remark[1]
    above = []
    for line in reversed(lines[: node.lineno - 1]):
        if not line.lstrip().startswith("#"):
            break
        above.insert(0, line.strip(" #"))
    return " ".join(above)


def _examples(patterns):
    """Spell a column that fits each pattern, where one is plain to see."""
    names = []
    for pattern in patterns:
        name = re.sub(r"\.[+*]\??|\\[dw]\+", "*", pattern)
        while group := re.search(r"\((\?[:!])?([^()]*)\)(\??)", name):
            kind, choices, optional = group.groups()
            shortest = "" if optional or kind == "?!" else choices.split("|")[0]
            name = name[: group.start()] + shortest + name[group.end() :]
        name = re.sub(r"\[(.)[^]]*\]", r"\1", name.split("|")[0]).replace("?", "").strip()
        if re.fullmatch(r"[\w *]+", name) and name != "*":
            names.append(f"`{name}`")
    return ", ".join(dict.fromkeys(names))


def _table(heads, rows):
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in [heads, *rows]]
    lines = [f"| {' | '.join(row)} |" for row in cells]
    lines.insert(1, "|---" * len(heads) + "|")
    return "\n".join(lines) + "\n"
