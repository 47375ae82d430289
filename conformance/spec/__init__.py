"""The YAML spec format: reading, writing, and checking cases against their operators."""
