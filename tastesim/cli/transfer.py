"""Commands that bring ratings in and out."""
