"""Following an application: a file of queries, and passes that keep tastesim equal to them."""
