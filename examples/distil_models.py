"""Distil a random forest and an XGBoost model, and check each tree on rows that neither has seen.

The table is scikit-learn's copy of the Wisconsin breast cancer data (Wolberg, Street and Mangasarian).
"""

from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from xgboost import XGBClassifier

import onetree

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
X, X_future, y, y_future = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)

for name, model in {"forest": RandomForestClassifier(random_state=0), "xgboost": XGBClassifier()}.items():
    tree = onetree.distill(model.fit(X, y), X, max_leaves=6, future=(X_future, y_future))
    print(f"\n=== {name} ===\n{tree}\n\n{tree.audit}")
    tree.save(f"{name}.json")
