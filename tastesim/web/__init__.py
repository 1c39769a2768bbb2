"""The page and the HTTP API: thin layers over `Database`."""
