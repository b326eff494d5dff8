"""The subset search beside R's loops, on a simulated cohort: python benchmarks/subsets.py

All 4,095 subsets of 12 features, in 10 folds of 555 patients. Ours uses every core, and scores and
ranks the subsets too. R uses one, and only fits every 21st subset; its time is scaled up.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import compare, rscript, timed

from panelsmith import simulate
from panelsmith.parallel import workers
from panelsmith.stats.subsets import search_subsets

LOOP = """
library(survival); control <- coxph.control(); family <- binomial()
sheet <- as.matrix(read.table(commandArgs(TRUE)[1])); codes <- seq(11, 4095, by = 21)
seconds <- system.time(for (fold in 0:9) {{
  train <- sheet[sheet[, 3] != fold, ]; event <- train[, 2]; y <- Surv(train[, 1], event)
  for (code in codes) {{
    x <- train[, 3 + which(bitwAnd(code, 2^(0:11)) > 0), drop = FALSE]
    {fit}
  }}
}})[["elapsed"]]
cat(seconds * 4095 / length(codes))
"""
PEERS = [
    ("auc", "glm.fit(cbind(1, x), event, family = family)", 50),
    ("c-index", 'coxph.fit(x, y, NULL, NULL, NULL, control, NULL, "efron", NULL, FALSE)', 10),
]

if __name__ == "__main__":
    cohort = simulate.survival(555, 12, event_rate=0.15)
    time, event = cohort.samples[["OS.time", "OS"]].astype(float).to_numpy().T
    folds = np.argsort(np.argsort(event, kind="stable")) % 10
    with tempfile.TemporaryDirectory() as folder, workers() as pool:
        sheet = Path(folder, "sheet")
        np.savetxt(sheet, np.c_[time, event, folds, cohort.values.T])
        for rank_by, fit, target in PEERS:
            inputs = cohort.values, time, event, folds
            search = partial(search_subsets, *inputs, rank_by=rank_by, max_size=12, pool=pool)
            job = f"{search().n_tried:,} subsets x 10 folds by {rank_by}, {event.sum():.0f} events"
            peer = f"{fit.partition('(')[0]} loop (extrapolated from 195 subsets)"
            compare(job, timed(search), peer, rscript(LOOP.format(fit=fit), sheet)[0], target)
