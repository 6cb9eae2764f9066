"""The pages for students, markers and the instructor, and what the terminal shows."""
