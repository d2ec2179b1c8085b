"""The models as scikit-learn estimators, and trained runs, for notebooks and scripts."""
