"""Finding users and items by their names and titles."""
