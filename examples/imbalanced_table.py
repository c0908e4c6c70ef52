"""Classify a made-up table of insurance claims, which has categories and few frauds."""

import numpy as np
import pandas as pd

import onetree

rng, n = np.random.default_rng(0), 2000
claims = pd.DataFrame(
    {
        "claim_id": np.arange(n),
        "amount": rng.lognormal(7, 0.8, n).round(),
        "months insured": rng.integers(1, 120, n),
        "kind": rng.choice(["collision", "glass", "theft", "fire"], n, p=[0.55, 0.3, 0.12, 0.03]),
        "channel": rng.choice(["agent", "phone", "web", None], n),
    }
)
risk = 2 * claims["kind"].isin(["theft", "fire"]) + 2 * (claims["months insured"] < 12) + np.log(claims["amount"])
claims["verdict"] = np.where(risk + rng.normal(0, 0.6, n) > 9.8, "fraud", "honest")

study = onetree.fit(
    claims,
    target="verdict",
    balance="weights",
    families=["tree", "random_forest", "gradient_boosting"],
    grid={"max_depth": [2, 4, 6], "n_estimators": [10, 30]},
    max_leaves=8,
)
print(study, study.tree, sep="\n\n")
study.report().save("claims.html")
