"""Reading the source of a lab or an assignment."""
