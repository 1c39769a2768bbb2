"""Every command through every interface."""
