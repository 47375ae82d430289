"""Baselines: what is known not to pass, so that only a change fails a run."""
