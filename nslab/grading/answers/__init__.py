"""Finding the answers in a student's notebook."""
