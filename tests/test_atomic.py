import errno
import subprocess
import sys

import pytest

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
