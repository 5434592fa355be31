"""The classifier that chooses its own scaling, metric, reduction and voting rule."""
