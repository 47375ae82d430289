"""One module for each family: its operators, their bounds and their recipes."""
