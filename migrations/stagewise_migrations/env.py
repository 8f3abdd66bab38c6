"""Runs the revisions on the connection that `stagewise.storage.migration` has locked."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"],
    version_table="stagewise_version",
    transactional_ddl=True,
)
with context.begin_transaction():
    context.run_migrations()
