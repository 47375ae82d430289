"""The bundled YAML specs."""
