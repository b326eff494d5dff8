import errno
import subprocess
import sys
from pathlib import Path

import pytest
from support import classify, small, write_files

import panelsmith as ps
from panelsmith import InputError, atomic


def write(target, text, *, force=False, then=None):
    with atomic.new_folder(target, force=force) as folder:
        (folder / "a.txt").write_text(text)
        if then:
            raise then


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_failed_write_leaves_the_earlier_result_and_nothing_else(tmp_path, fault):
    write(tmp_path / "out", "first")
    with pytest.raises(type(fault)):
        write(tmp_path / "out", "second", force=True, then=fault)
    assert (tmp_path / "out" / "a.txt").read_text() == "first"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_killed_process_leaves_no_result(tmp_path):
    code = (
        "import os, pathlib, sys; from panelsmith import atomic\n"
        "with atomic.new_folder(pathlib.Path(sys.argv[1]), force=False) as folder:\n"
        "    (folder / 'a.txt').write_text('half'); os._exit(9)"
    )
    assert (
        subprocess.run([sys.executable, "-c", code, tmp_path / "out"], check=False).returncode == 9
    )
    assert not (tmp_path / "out").exists()


def test_force_replaces_a_result_but_never_a_users_file(tmp_path):
    write(tmp_path / "out", "first")
    write(tmp_path / "out", "second", force=True)
    (tmp_path / "out" / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt"):
        write(tmp_path / "out", "third", force=True)
    assert (tmp_path / "out" / "a.txt").read_text() == "second"


def test_a_place_that_cannot_be_written_is_refused_beforehand(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="not a folder"):
        atomic.check_folder(tmp_path / "file" / "out", force=False)


def test_a_name_that_the_disk_refuses_is_refused_beforehand(tmp_path):
    with pytest.raises(InputError, match="cannot be written"):
        atomic.check_folder(tmp_path / "new" / ("x" * 300), force=False)
    assert not list(tmp_path.iterdir())


def test_a_mount_point_is_filled_where_it_is(tmp_path, monkeypatch):
    mount = tmp_path / "mount"
    (mount / "lost+found").mkdir(parents=True)
    rename = Path.replace

    def rename_as_the_kernel_does(source, destination):
        if mount in (source, destination):
            raise OSError(errno.EBUSY, "Device or resource busy")
        if source.is_relative_to(mount) != destination.is_relative_to(mount):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        return rename(source, destination)

    monkeypatch.setattr(Path, "replace", rename_as_the_kernel_does)
    write(mount, "first")
    write(mount, "second", force=True)
    assert (mount / "a.txt").read_text() == "second"
    assert {path.name for path in mount.iterdir()} == {"a.txt", "lost+found", atomic.MANIFEST}


@pytest.mark.parametrize("failing", range(4))
def test_a_failed_move_puts_the_earlier_result_back(tmp_path, monkeypatch, failing):
    write(tmp_path / "out", "first")
    rename = Path.replace
    turns = iter(range(99))

    def rename_or_fail(source, destination):
        if next(turns) == failing:
            raise PermissionError(errno.EACCES, "The file is open in another program")
        return rename(source, destination)

    monkeypatch.setattr(Path, "replace", rename_or_fail)
    with pytest.raises(PermissionError):
        write(tmp_path / "out", "second", force=True)
    assert (tmp_path / "out" / "a.txt").read_text() == "first"
    assert (tmp_path / "out" / atomic.MANIFEST).exists()


def test_scratch_folders_have_the_permissions_of_any_other(tmp_path):
    (tmp_path / "plain").mkdir()
    with atomic.scratch_in(tmp_path) as scratch:
        assert scratch.stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_no_output_replaces_a_folder_that_holds_an_input(tmp_path):
    folder = tmp_path / "m"
    result = classify(small(), model="lasso", max_panel=3, out=folder)
    beta, sheet = write_files(small(seed=1), tmp_path / "new")
    (tmp_path / "link").symlink_to(folder)
    again = {"label": "status", "samples": sheet, "out": folder, "force": True}
    for model in [
        folder / "model.json",
        str(tmp_path / "link"),
        ps.load_model(folder),
        ps.load_result(folder),
        result,
    ]:
        with pytest.raises(InputError, match="would be lost"):
            ps.validate(model, beta, **again)
    with pytest.raises(InputError, match="would be lost"):
        ps.classify(beta, features=str(folder / "panel.tsv"), **again)
    with pytest.raises(InputError, match="would be lost"):
        ps.classify(f"earlier={folder / 'predictions.tsv'}", **again)
    assert ps.load_model(folder).features == result.model.features
