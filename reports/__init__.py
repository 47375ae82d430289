"""Results as terminal text, HTML and other formats."""
