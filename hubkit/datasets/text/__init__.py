"""The dialect, header and cells of delimited text."""
