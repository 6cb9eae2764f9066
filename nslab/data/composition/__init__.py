"""Tasks in which known parts must be put together in new ways."""
