"""The marks that people enter, and each student's grade."""
