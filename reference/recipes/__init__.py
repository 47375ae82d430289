"""The vocabulary in which recipes draft the cases of the suite `generated`."""
