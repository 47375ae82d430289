"""Plain scripts: a case in a runtime's own API, with nothing of opconform's in it."""
