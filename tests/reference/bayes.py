"""Remake bayes.json from simulated input: python tests/reference/bayes.py

Needs numpyro, dcurves and arviz-stats[xarray], but not panelsmith.
"""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np


def logistic(x, y, mean, sd, global_scale):
    """Rows of x with an SD of 0 have the regularised horseshoe, in its textbook form."""
    import jax.numpy as jnp
    import numpyro
    import numpyro.distributions as dist

    shrunk, scale = np.flatnonzero(sd == 0), jnp.asarray(sd)
    if len(shrunk):
        tau = numpyro.sample("tau", dist.HalfCauchy(global_scale))
        local = tau * numpyro.sample("local", dist.HalfCauchy(jnp.ones(len(shrunk))))
        slab = numpyro.sample("slab", dist.InverseGamma(2.0, 2 * 2.5**2))
        scale = scale.at[shrunk].set(jnp.sqrt(slab * local**2 / (slab + local**2)))
    unit = numpyro.sample("unit", dist.Normal(jnp.zeros(len(x)), 1))
    beta = numpyro.deterministic("beta", mean + scale * unit)
    numpyro.sample("y", dist.Bernoulli(logits=beta @ x), obs=y)


def nuts(x, y, mean, sd):
    import arviz_stats
    import jax
    from arviz_base import from_dict
    from numpyro.infer import MCMC, NUTS

    shrunk = max(np.sum(sd == 0), 1)
    signals = min(5, shrunk / 2)
    global_scale = signals / (shrunk - signals) * 2 / np.sqrt(len(y))
    sampler = NUTS(logistic, target_accept_prob=0.995)
    run = MCMC(sampler, num_warmup=1000, num_samples=5000, num_chains=4, progress_bar=False)
    run.run(jax.random.key(0), x, y, mean, sd, global_scale)
    beta = np.asarray(run.get_samples(group_by_chain=True)["beta"])
    likelihood = -np.logaddexp(0, -(beta @ x) * (2 * y - 1))
    tree = from_dict({"posterior": {"beta": beta}, "log_likelihood": {"y": likelihood}})
    errors = [arviz_stats.mcse(tree)] + [
        arviz_stats.mcse(tree, method="quantile", prob=q) for q in (0.025, 0.975)
    ]
    return {
        "x": x.tolist(),
        "y": y.tolist(),
        "mean": mean.tolist(),
        "sd": sd.tolist(),
        "summary": np.round([beta.mean((0, 1)), *np.quantile(beta, [0.025, 0.975], (0, 1))], 4),
        "mcse": np.round([each["beta"].values for each in errors], 4),
        "elpd": float(arviz_stats.loo(tree).elpd),
        "divergences": int(run.get_extra_fields()["diverging"].sum()),
    }


def simulated(rng, n, p):
    x = np.round(0.8 * rng.normal(size=(p, n)) + 0.6 * rng.normal(size=n), 1)
    y = (rng.logistic(size=n) < 2 * x[0] - x[1] + 0.4 * x[2] - 0.5).astype(int)
    return np.vstack([x, np.ones(n)]), y


def net_benefit(rng):
    import pandas as pd
    from dcurves import dca

    risk = rng.beta(1, 2, 150).round(2)  # so some lie exactly on a threshold
    table = pd.DataFrame({"y": (rng.random(150) < risk).astype(int), "risk": risk})
    found = table.to_dict("list")
    for name, prevalence in [("cohort", None), ("rare", 0.02)]:
        curves = dca(table, "y", ["risk"], list(np.arange(1, 100) / 100), prevalence=prevalence)
        found[name] = {m: list(curves.net_benefit[curves.model == m]) for m in ("risk", "all")}
    return found


if __name__ == "__main__":
    import numpyro

    numpyro.set_host_device_count(4)
    numpyro.enable_x64()
    rng = np.random.default_rng(7)
    tall, wide = simulated(rng, 100, 6), simulated(rng, 20, 24)
    own = np.array([1.0, 0, 0, 0, 0, 0, 0])
    found = {
        "versions": {name: version(name) for name in ("numpyro", "dcurves", "arviz-stats")},
        "normal": nuts(*tall, own, np.array([0.5, 2.5, 2.5, 2.5, 2.5, 2.5, 5])),
        "horseshoe": nuts(*tall, 0 * own, np.r_[np.zeros(6), 5]),
        "mixed": nuts(*tall, own, np.r_[0.5, np.zeros(5), 5]),
        "wide": nuts(*wide, np.zeros(25), np.r_[np.zeros(24), 5]),
        "dcurves": net_benefit(rng),
    }
    text = json.dumps(found, separators=(",", ":"), default=np.ndarray.tolist)
    Path(__file__).with_suffix(".json").write_text(text + "\n")
