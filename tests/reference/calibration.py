"""Remake calibration.json: python tests/reference/calibration.py

Needs the Python package dcurves, and R with rms and jsonlite. The predictions are simulated.
"""

import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from dcurves import dca
from scipy.special import expit, logit

SMOOTH = """
suppressMessages(library(rms)); d <- jsonlite::fromJSON(file("stdin"))
odds <- qlogis(d$p); y <- d$y
knots <- quantile(odds, c(0.05, 0.35, 0.65, 0.95))
fit <- glm(y ~ rcspline.eval(odds, knots, inclx = TRUE), binomial)
grid <- seq(plogis(quantile(odds, 0.01)), plogis(quantile(odds, 0.99)), length.out = 60)
smooth <- plogis(cbind(1, rcspline.eval(qlogis(grid), knots, inclx = TRUE)) %*% coef(fit))
cat(jsonlite::toJSON(list(smooth = c(smooth), slope = val.prob(d$p, y, pl = FALSE)[["Slope"]]),
                     digits = 12, auto_unbox = TRUE))
"""

rng = np.random.default_rng(0)
p = rng.beta(2, 2.5, 300).round(2).clip(0.01, 0.99)  # rounded, so that some lie on a threshold
y = (rng.random(300) < expit(0.7 * logit(p) + 0.2 * logit(p) ** 2 - 0.1)).astype(int)
found = {"p": p.tolist(), "y": y.tolist()}
r = subprocess.run(
    ["Rscript", "-e", SMOOTH], input=json.dumps(found), text=True, check=True, capture_output=True
)
found |= json.loads(r.stdout)
thresholds = (np.arange(1, 100) / 100).tolist()
for name, prevalence in [("cohort", None), ("population", 0.1)]:
    table = dca(pd.DataFrame({"p": p, "y": y}), "y", ["p"], thresholds, prevalence=prevalence)
    found[name] = {
        model: table["net_benefit"][table["model"] == model].tolist() for model in ("p", "all")
    }
Path(__file__).with_suffix(".json").write_text(json.dumps(found) + "\n")
