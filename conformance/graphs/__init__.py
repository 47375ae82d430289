"""Makes graph cases: the patterns that optimisers rewrite, and random ones."""
