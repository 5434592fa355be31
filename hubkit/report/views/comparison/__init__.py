"""A comparison's report: its statistics, and the sentences and tables made of them."""
