"""Catalogs, their versions, blobs and jobs."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, DateTime, Double, Integer, LargeBinary, Text, text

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
        "outcomes",
        Column("version", Text, primary_key=True),
        Column("route", Text, primary_key=True),
        Column("file", Text, nullable=False),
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
    op.create_table(
        "jobs",
        Column("id", Text, primary_key=True),
        Column("request", Text, nullable=False, unique=True),
        Column("search", Text, nullable=False),
        Column("catalog", Text, nullable=False),
        Column("template", LargeBinary, nullable=False),
        Column("state", Text, nullable=False, index=True),
        Column("round", Integer, nullable=False),
        Column("batches", Integer, nullable=False),
        Column("total", BigInteger, nullable=False),
        Column("finished", BigInteger, nullable=False),
        Column("failed", BigInteger, nullable=False),
        Column("created", Double, nullable=False),
        Column("touched", Double, nullable=False),
        Column("aims", JSON),
        Column("doing", Text),
    )
    op.create_table(
        "tasks",
        Column("job", Text, primary_key=True),
        Column("round", Integer, primary_key=True),
        Column("ordinal", BigInteger, primary_key=True),
        Column("name", Text, nullable=False),
        Column("scene", Text),
        Column("due", Double, index=True),
        Column("lease", Double),
        Column("attempts", Integer, nullable=False),
        Column("last_chance", Integer),
        Column("result", LargeBinary),
    )
    undone = text("due IS NOT NULL")
    op.create_index(
        "ix_tasks_undone", "tasks", ["job", "ordinal"], sqlite_where=undone, postgresql_where=undone
    )
