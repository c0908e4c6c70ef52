"""Fit a regression, and draw learning curves to see whether more rows would help.

The table is scikit-learn's copy of the diabetes data (Efron, Hastie, Johnstone and Tibshirani).
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes

import onetree

table = load_diabetes(as_frame=True, scaled=False).frame
study = onetree.fit(
    table,
    target="target",
    metric="rmse",
    families=["tree", "random_forest", "adaboost"],
    grid={"max_depth": [2, 4], "n_estimators": [5, 10, 20, 30]},
    max_leaves=8,
)
print(study, study.tree, sep="\n\n")
onetree.plot.learning_curves(study)
plt.savefig("learning_curves.png")
