"""One module for each family of rewrites. docs/graphs.md says how to add a pattern."""
