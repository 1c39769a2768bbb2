"""From what the readers found to the tables: spool it, plan the changes, write them."""
