"""Collections, and the jobs that index and search them."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Integer, LargeBinary, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "collections",
        Column("id", Text, primary_key=True),
        Column("name", Text, nullable=False, unique=True),
        Column("uploaded", Boolean, nullable=False),
    )
    op.create_table(
        "files",
        Column("collection", Text, primary_key=True),
        Column("path", LargeBinary, primary_key=True),
        Column("size", BigInteger, nullable=False),
        Column("stamp", Text, nullable=False),
        Column("mount", LargeBinary, nullable=False),
        Column("hash", Text, nullable=False),
        Column("shard", Text, nullable=False, index=True),
    )
    op.create_index("ix_files_hash", "files", ["collection", "hash"])
    op.create_table(
        "shards",
        Column("key", Text, primary_key=True),
        Column("collection", Text, nullable=False, index=True),
        Column("recipe", Text, nullable=False),
        Column("files", Integer, nullable=False),
        Column("bytes", BigInteger, nullable=False),
    )
    op.create_table(
        "strays",
        Column("key", Text, primary_key=True),
        Column("collection", Text, nullable=False),
        Column("hash", Text),
    )
    op.add_column("tasks", Column("extra", LargeBinary))
    op.add_column("jobs", Column("kind", Text, nullable=False, server_default="detection"))
    op.execute("UPDATE jobs SET kind = 'calibration' WHERE doing IS NOT NULL")
