"""Study files: written by hand, and written by every analysis."""

import re
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import small, write_files
from typer.testing import CliRunner

import panelsmith as ps
from panelsmith.api.study_file import StudyFile
from panelsmith.api.study_keys import COMMANDS, OF_A_MODEL, key_of
from panelsmith.cli.commands import app
from panelsmith.errors import InputError

QUICK = {"permutations": 0, "repeats": 1, "folds": 3, "max_panel": 2}
MONTH = 365.25 / 12


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)


def write(path, text):
    path.write_text(text, "utf-8")
    return path


def read(tmp_path, text):
    return StudyFile.read(write(tmp_path / "study.toml", text)).arguments()


def hospital(folder, seed, **columns):
    """Write a simulated cohort. Each of ``columns`` is made from the clean sheet."""
    cohort = small(50, 30, seed=seed)
    cohort = ps.read(cohort.to_anndata())
    cohort.samples.index = [f"H{seed}-{k}" for k in range(50)]
    write_files(cohort, folder)
    if columns:
        clean = cohort.samples.rename_axis("sample").reset_index()
        own = pd.DataFrame({name: make(clean) for name, make in columns.items()})
        own.to_csv(folder / "own.csv", index=False)


def test_cohorts_with_their_own_words_for_a_label_give_the_numbers_of_clean_files(tmp_path):
    hospital(tmp_path / "a", 1)
    hospital(
        tmp_path / "b",
        2,
        code=lambda s: s["sample"],
        dx=lambda s: s["status"].map({"Tumor": "Normal", "Normal": "Tumor"}),
        status=lambda s: "collected",
    )
    hospital(
        tmp_path / "c",
        3,
        key=lambda s: s["sample"],
        group=lambda s: np.where(s["status"] == "Tumor", [1, 2] * 25, 0),
    )
    study = """
        command = "classify"
        label = "status"
        positive = "Tumor"
        Max-Panel = 2
        permutations = 0
        repeats = 1
        folds = 3
        [cohorts.a]
        data = "a/beta.tsv"
        samples = "a/samples.csv"
        [cohorts.b]
        data = "b/beta.tsv"
        sheets = ["b/own.csv"]
        id = "code"
        label = "dx"
        positive = "Normal"
        [cohorts.c]
        data = "c/beta.tsv"
        samples = "c/own.csv"
        label = "group"
        positive = [1, 2]
        negative = 0
    """
    result = ps.run(write(tmp_path / "study.toml", study), out=tmp_path / "out")
    clean = ps.classify(
        [tmp_path / name / "beta.tsv" for name in "abc"],
        samples=[tmp_path / name / "samples.csv" for name in "abc"],
        label="status",
        **QUICK,
    )
    pd.testing.assert_frame_equal(result.predictions, clean.predictions)
    assert result.run.options["cohorts"][1]["label"] == "dx"
    pd.testing.assert_frame_equal(ps.run(tmp_path / "out").predictions, clean.predictions)


def test_six_glioma_cohorts_in_their_own_words_give_the_numbers_of_the_clean_files(data, tmp_path):
    source = data / "studies" / "glioma_survival"
    ways = {  # the id, the time with its factor from months, the status with its words, and keys
        "ducray": ("patient_code", "time", 1, "event", (0, 1), ""),
        "freije": ("GSM", "os_days", MONTH, "vital", ("Alive", "Dead"), ""),
        "joo": ("array", "fu", 1 / 12, "fate", ("NED", "DOD"), 'time-unit = "years"'),
        "nutt": ("chip", "weeks", MONTH / 7, "status", (1, 2), "event_value = 2"),
        "phillips": ("Sample ID", "t", MONTH, "lost", (1, 0), 'time_unit = "days"'),
        "vital": ("no", "Survival (months)", 1, "died", ("no", "yes"), ""),
    }
    text = 'command = "survival"\ntime_unit = "months"\npermutations = 0\n'
    text += "repeats = 1\nfolds = 3\nmax-panel = 2\ntop = 50\n"
    for name, (key, time, factor, status, words, more) in ways.items():
        clean = pd.read_csv(source / name / "samples.tsv", sep="\t")
        own = {status: np.take(words, clean["event"]), time: clean["time"] * factor}
        pd.DataFrame(own | {key: clean["sample"]})[::-1].to_csv(
            tmp_path / f"{name}.csv", index=False
        )
        text += f"[cohorts.{name}]\ndata = '{source / name / 'features.tsv.gz'}'\n"
        text += f'samples = "{name}.csv"\nid = "{key}"\ntime = "{time}"\n{more}\n'
        text += f'{"censored" if status == "lost" else "event"} = "{status}"\n'
        text += 'event-value = "DOD"\n' * (status == "fate")
    result = ps.run(write(tmp_path / "study.toml", text))
    clean = ps.survival(
        [source / name / "features.tsv.gz" for name in ways],
        samples=[source / name / "samples.tsv" for name in ways],
        time="time",
        event="event",
        time_unit="months",
        top=50,
        **QUICK,
    )
    pd.testing.assert_frame_equal(result.predictions, clean.predictions)
    pd.testing.assert_frame_equal(result.metrics_table, clean.metrics_table)


def test_every_analysis_is_repeated_after_its_inputs_and_output_have_moved(tmp_path, monkeypatch):
    project = tmp_path / "old"
    project.mkdir()
    monkeypatch.chdir(project)
    hospital(Path('a "β" = b'), 1)
    hospital(Path("new"), 2)
    given = {"samples": "new/samples.csv"}
    trained = ps.classify(
        Path('a "β" = b/beta.tsv'), samples='a "β" = b/samples.csv', label="status", **QUICK
    )
    monkeypatch.chdir(tmp_path)  # paths are those of the call, wherever it is saved from
    trained.save(project / "runs" / "classify")
    monkeypatch.chdir(project)
    quick = {"permutations": 0, "repeats": 1}
    first = {
        "classify": trained,
        "validate": ps.validate(trained, "new/beta.tsv", label="status", **given),
        "adapt": ps.adapt("runs/classify", "lab=new/beta.tsv"),
        "recalibrate": ps.recalibrate(
            trained.model, "new/beta.tsv", label="status", **given, **quick
        ),
    }
    for name in ("validate", "adapt", "recalibrate"):
        first[name].save(f"runs/{name}")
    assert (
        run("scan", "new/beta.tsv", "--samples", "new/samples.csv", "--label", "status").exit_code
        == 0
    )
    ps.load_result("panelsmith-scan").save("runs/scan")

    monkeypatch.chdir(tmp_path)
    moved = Path(shutil.move(project, tmp_path / "moved"))
    for name, result in first.items():
        again = ps.run(moved / "runs" / name / "study.toml")
        pd.testing.assert_frame_equal(again.predictions, result.predictions)
    assert run("run", moved / "runs" / "scan", "--out", "again").exit_code == 0
    assert Path("again/scan.tsv").read_bytes() == (moved / "runs/scan/scan.tsv").read_bytes()
    written = tomllib.loads((moved / "runs/validate/study.toml").read_text("utf-8"))
    assert written == {
        "format": 3,
        "command": "validate",
        "model": "../classify",
        "data": "../../new/beta.tsv",
        "samples": "../../new/samples.csv",
        "label": "status",
    }
    predicting = (
        'command = "predict"\nmodel = "runs/classify"\ndata = "new/beta.tsv"\nout = "p.tsv"'
    )
    assert run("run", write(moved / "predict.toml", predicting), "--jobs", 1).exit_code == 0
    assert len(pd.read_csv(moved / "p.tsv", sep="\t")) == 50


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_that_names_a_file_is_relative_to_the_study_file(command, tmp_path):
    (tmp_path / "x.tsv").touch()
    (tmp_path / "out").mkdir()
    names = ["data", "model"] if command in OF_A_MODEL else ["data"]
    for each in COMMANDS[command].declared():
        if re.search("FILE|DIR|PATH|DATA|FASTA|MODEL", each.option.placeholder):
            names.append(key_of(each.name))
    required = {key_of(name) for name in COMMANDS[command].required} - {*names}
    text = f'command = "{command}"\n' + "".join(f'{key} = "y"\n' for key in required)
    text += "".join(f'{key} = "x.tsv"\n' for key in names)
    written = StudyFile.read(write(tmp_path / "study.toml", text)).text(tmp_path / "out")
    assert written.count('"../x.tsv"') == len(names)


def test_models_that_python_gives_by_name_are_written_as_their_paths(tmp_path):
    hospital(tmp_path / "a", 1)
    hospital(tmp_path / "b", 2)
    sheet = {name: {"samples": tmp_path / name / "samples.csv", "label": "status"} for name in "ab"}
    trained = ps.classify(tmp_path / "a/beta.tsv", out=tmp_path / "model", **sheet["a"], **QUICK)
    against = {"same": trained}
    ps.validate(
        trained,
        tmp_path / "b/beta.tsv",
        against=against,
        random=0,
        out=tmp_path / "out",
        **sheet["b"],
    )
    written = tomllib.loads((tmp_path / "out" / "study.toml").read_text("utf-8"))
    assert written["against"] == ["same=../model"]


def test_data_in_memory_leaves_no_study_file(tmp_path):
    ps.scan(small(30, 20), label="status", out=tmp_path / "out")
    assert not (tmp_path / "out" / "study.toml").exists()


def test_an_output_behind_a_link_still_finds_its_inputs(tmp_path):
    (tmp_path / "disk" / "deep").mkdir(parents=True)
    (tmp_path / "runs").symlink_to(tmp_path / "disk" / "deep")
    (tmp_path / "x.csv").touch()
    study = StudyFile.read(write(tmp_path / "s.toml", 'command = "scan"\ndata = "x.csv"'))
    write(tmp_path / "runs" / "study.toml", study.text(tmp_path / "runs"))
    assert Path(*StudyFile.read(tmp_path / "runs").arguments()["data"]).samefile(tmp_path / "x.csv")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_a_key_and_its_text_survives_writing(command, tmp_path):
    awkward = 'a "b" \\ \t\n# [c] \x7f é'
    start = f'command = "{command}"\ndata = "GSE1"\n'
    start += 'model = "GSE2"\n' * (command in OF_A_MODEL)
    flags = [each for each in COMMANDS[command].declared() if not each.may_be_path]
    keys = {each.name: each.parser("1") if each.option.placeholder else True for each in flags}
    start += "".join(f"{key_of(name)} = {str(value).lower()}\n" for name, value in keys.items())
    study = StudyFile.read(write(tmp_path / "study.toml", start))
    assert study.given == study.given | keys
    study.given["id"] = awkward
    assert read(tmp_path, study.text(tmp_path)) == study.arguments()


def test_the_shapes_that_people_write_mean_what_the_flags_do(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path.parent)
    (tmp_path / "genes.gtf").touch()
    given = read(
        tmp_path,
        """\ufeffversion = 1
        command = "Classify"
        [options]
        label = "status"
        c = [0.1, 1]
        top = "50"
        where = {site = ["A", "B"]}
        merge = {status = {Tumor = ["T1", "T2"]}}
        lengths = "genes.gtf:gene-body"
        annotation = "manifest:450k"
        [[cohort]]
        name = "only"
        data = "x.tsv"
        where = "age>40"
        with = {protein = "p.tsv"}
        """,
    )
    assert given == {
        "label": "status",
        "c": "0.1,1",
        "top": 50,
        "where": ["age>40", "site=A,B"],
        "merge": ["status:Tumor=T1,T2"],
        "lengths": f"{tmp_path.name}/genes.gtf:gene-body",
        "annotation": "manifest:450k",
        "data": [f"{tmp_path.name}/x.tsv"],
        "with_": [f"protein={tmp_path.name}/p.tsv"],
    }


TWO = '[cohorts.a]\ndata = "a"\n[cohorts.b]\ndata = "b"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('data = "a"\nmax_pannel = 3', "no key 'max-pannel'. Did you mean 'max-panel'"),
        ('data = "a"\nhorizon = 3', "It is an option of survival"),
        (TWO + 'lable = "x"', "In the cohort 'b'.*Did you mean 'label'"),
        (TWO + "permutations = 0", "move it above the first table"),
        (TWO + 'label = "x"', "'a' does not"),
        ('data = "a"\n' + TWO, "either data"),
        ('[oslo]\ndata = "a"', r"\[cohorts.oslo\]"),
        ('data = "a"\norigin = "yes"', "true or false"),
        ('data = "a"\nmax-panel = 2.5', "a whole number"),
        ('data = "a"\nmax-panel = 2\nmax_panel = 3', "given twice"),
        ('data = "a"\nlabel = ["x", "y"]', "one value"),
        ('data = "a"', "needs the key 'label'"),
        ('data = "C:\\Users\\x"', "single ones around text with backslashes"),
        ("format = 99", "upgrade panelsmith"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, f'command = "classify"\n{text}')


def test_a_path_is_never_taken_from_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hospital(tmp_path, 1)
    (tmp_path / "elsewhere").mkdir()
    text = 'command = "scan"\ndata = "beta.tsv"\nlabel = "status"'
    done = run("run", write(tmp_path / "elsewhere" / "study.toml", text))
    assert done.exit_code == 2
    assert "elsewhere" in done.output
