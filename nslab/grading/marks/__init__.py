"""The marks folder: entered marks, and each student's total."""
