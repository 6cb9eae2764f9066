"""Words with many parts: Turkish, Finnish, and an invented language."""
