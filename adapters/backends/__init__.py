"""One module for each backend, which defines its `ADAPTER`."""
