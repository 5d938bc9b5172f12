"""Tables in files and DataFrames, read by DuckDB: from bytes to typed columns to a log in any layout."""
