"""What ``--help`` and ``--help-all`` list."""

import re

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from panelsmith.cli.commands import app
from panelsmith.learners.families import Cox, Gaussian, Logistic
from panelsmith.learners.registry import MENUS
from panelsmith.options import commands
from panelsmith.options.images import BackboneOptions

COMMANDS = get_command(app).commands
SCREEN = 36  # lines, at 80 columns


def shown(command, flag):
    done = CliRunner().invoke(app, [command, flag], env={"COLUMNS": "80", "NO_COLOR": "1"})
    assert done.exit_code == 0
    return done.output


def listed(text):
    return set(re.findall(r"(?m)^\W{1,6}?(--[a-z-]+)", text)) - {"--help"}


@pytest.mark.parametrize("name", COMMANDS)
def test_help_fits_a_screen_with_what_is_required_and_help_all_has_every_flag(name):
    flags = [each for each in COMMANDS[name].params if each.param_type_name == "option"]
    short = shown(name, "--help")
    assert len(short.splitlines()) <= SCREEN
    assert listed(short) >= {"--help-all", *(each.opts[0] for each in flags if each.required)}
    assert listed(shown(name, "--help-all")) == {each.opts[0] for each in flags}


@pytest.mark.parametrize(
    ("options", "family", "outcomes"),
    [
        (commands.ClassifyOptions, Logistic, {"classes", "two classes"}),
        (commands.SurvivalOptions, Cox, {"survival"}),
        (commands.RegressOptions, Gaussian, {"amounts"}),
        (commands.ScanOptions, None, {"classes", "two classes", "survival", "amounts"}),
        (commands.ValidateOptions, None, {"classes", "two classes", "survival", "amounts"}),
        (commands.RecalibrateOptions, None, {"classes", "two classes", "survival", "amounts"}),
        (commands.AdaptOptions, None, set()),
        (commands.PredictOptions, None, set()),
        (commands.ConvertOptions, None, set()),
    ],
)
def test_a_command_lists_no_flag_that_it_can_only_refuse(options, family, outcomes):
    """``Options.refuse`` goes by what a flag ``applies`` to, so each of those must be possible."""
    possible = {"markers", "places", *outcomes}
    if issubclass(options, BackboneOptions):
        possible |= {"images", "pretrained", "cnn", "outlines"}
    models = MENUS[family].models.values() if family else ()
    for each in options.declared():
        used = {"some models"} if any(each.name in model.uses for model in models) else set()
        assert set(each.option.applies) <= possible | used, each.name
