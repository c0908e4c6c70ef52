"""One tree as a scikit-learn estimator."""

from onetree.estimators.classifier import OneTreeClassifier
from onetree.estimators.regressor import OneTreeRegressor

__all__ = ["OneTreeClassifier", "OneTreeRegressor"]
