"""Runs the migrations on the connection, and in the transaction, that tastesim hands over."""

from alembic import context

context.configure(transactional_ddl=True, **context.config.attributes)
context.run_migrations()
