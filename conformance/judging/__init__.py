"""From a case and a backend's outputs to a verdict."""
