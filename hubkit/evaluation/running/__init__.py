"""Running the methods on the folds."""
