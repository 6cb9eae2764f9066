"""The watched processes in which student code runs."""
