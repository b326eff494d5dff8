import re
import shlex
import shutil
from pathlib import Path

from typer.testing import CliRunner

from panelsmith.cli.commands import app
from panelsmith.io.images import backbone as backbones


def test_the_guides_commands_run(scans, new_scans, backbone, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(backbones, "DEFAULT", backbone)
    shutil.copytree(scans, "scans")
    rows = [f"{p.name},{p.parent.name}" for p in new_scans.glob("*/*.png")]
    Path("clinical.csv").write_text("\n".join(["file,diagnosis", *rows]))
    shutil.copytree(new_scans, "new_scans")
    guide = (Path(__file__).parents[2] / "docs/images.md").read_text("utf-8")
    for line in re.search(r"```sh\n(.*?)```", guide, re.S)[1].replace("\\\n", " ").splitlines():
        words = shlex.split(line)[1:]
        quick = ["--folds", "3", "--repeats", "1"] if words[0] == "classify" else []
        done = CliRunner().invoke(app, words + quick, catch_exceptions=False)
        assert done.exit_code == 0, f"{line}\n{done.output}"
        assert Path(words[-1]).exists()
