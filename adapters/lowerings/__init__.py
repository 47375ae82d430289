"""From a case to a program, one for each form that runtimes take."""
