"""The data model: dtypes, cases and results. It imports nothing else of ours."""
