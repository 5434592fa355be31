"""Which column is the label or an id, and how the others become numbers."""
