"""Adds the net benefit by dcurves to follow_up.json. Run it after follow_up.R; it needs dcurves."""

import json
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from dcurves import dca

path = Path(__file__).with_suffix(".json")
stored = json.loads(path.read_text())
curves = dca(
    pd.DataFrame({name: stored["plain"][name] for name in ("time", "status", "risk")}),
    outcome="status",
    modelnames=["risk"],
    thresholds=stored["thresholds"],
    time=stored["horizon"],
    time_to_outcome_col="time",
)
benefit = curves.groupby("model")["net_benefit"].agg(list)
stored["dcurves"] = {"model": benefit["risk"], "all": benefit["all"]}
stored["versions"]["dcurves"] = version("dcurves")
path.write_text(json.dumps(stored, separators=(",", ":")) + "\n")
