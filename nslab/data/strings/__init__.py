"""String transformation tasks, for program synthesis."""
