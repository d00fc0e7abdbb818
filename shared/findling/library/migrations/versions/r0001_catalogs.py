"""Catalogs, their versions and their blobs."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, DateTime, Integer, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "catalogs",
        Column("name", Text, primary_key=True),
        Column("head", Text, nullable=False),
        Column("changes", Integer, nullable=False),
    )
    op.create_table(
        "entries",
        Column("version", Text, primary_key=True),
        Column("key", Text, primary_key=True),
        Column("object", Text, nullable=False),
        Column("view", Text, nullable=False),
        Column("picture", Text, nullable=False),
        Column("mask", Text),
        Column("box", JSON),
    )
    op.create_table(
        "holds",
        Column("holder", Text, primary_key=True),
        Column("subject", Text, primary_key=True),
        Column("expires", DateTime(timezone=True)),
    )
    op.create_table(
        "blobs",
        Column("key", Text, primary_key=True),
        Column("subject", Text, nullable=False, index=True),
        Column("role", Text, nullable=False),
        Column("superseded", Boolean, nullable=False),
    )
