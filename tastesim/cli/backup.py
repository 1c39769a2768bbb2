"""The `backup` command."""
