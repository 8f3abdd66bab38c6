"""Alembic environment and revisions of the Stagewise database."""
