"""The definitions, by family. Each module here is found and imported by the registry."""
