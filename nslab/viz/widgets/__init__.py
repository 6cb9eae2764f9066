"""Pictures that the reader steps through, types into or plays."""
