"""The tables, their migrations, and the rules that both stores' triggers share."""
