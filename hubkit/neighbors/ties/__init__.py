"""``ties="random"``, applied to the lists of a finished search."""
