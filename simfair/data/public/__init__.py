"""Public data sets. Each has a module of its name with a function `read`."""
