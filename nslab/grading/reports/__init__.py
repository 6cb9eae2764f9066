"""The pages for students, markers and the instructor."""
