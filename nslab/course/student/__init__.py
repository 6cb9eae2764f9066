"""The course on a student's machine."""
