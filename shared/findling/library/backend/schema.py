"""The tables of jobs. They stand apart because a partial index makes SQLAlchemy slower to import."""

from sqlalchemy import JSON, BigInteger, Column, Double, Index, Integer, LargeBinary, Table, Text, text

from findling.library.collections.schema import metadata  # With their tables, it has them all.

# Times here and in `tasks` are seconds since 1970.
jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),  # Later jobs sort later. A job holds its version under this name.
    Column("request", Text, nullable=False, unique=True),
    Column("search", Text, nullable=False),  # A hash of what that request asked for.
    Column("catalog", Text, nullable=False),
    Column("template", LargeBinary, nullable=False),  # A Task with no scene: the route, models and query.
    Column("state", Text, nullable=False, index=True),
    Column("round", Integer, nullable=False),  # The counters are of this round's tasks.
    Column("batches", Integer, nullable=False),
    Column("total", BigInteger, nullable=False),
    Column("finished", BigInteger, nullable=False),
    Column("failed", BigInteger, nullable=False),
    Column("created", Double, nullable=False),
    Column("touched", Double, nullable=False),
    Column("aims", JSON),  # What it was asked for, unless it detects.
    Column("doing", Text),  # The title of its round, likewise.
    Column("kind", Text, nullable=False, server_default="detection"),  # A `Kind`.
)

tasks = Table(
    "tasks",
    metadata,
    Column("job", Text, primary_key=True),
    Column("round", Integer, primary_key=True),
    Column("ordinal", BigInteger, primary_key=True),
    Column("name", Text, nullable=False),
    Column("scene", Text),  # The key of its blob.
    Column("due", Double, index=True),  # When to send it, or send it again. Null once it has a result.
    Column("lease", Double),  # How long its last sending was given.
    Column("attempts", Integer, nullable=False),
    Column("last_chance", Integer),  # After a dead letter: the attempt from which another one is final.
    Column("result", LargeBinary),  # A TaskResult.
    Column("extra", LargeBinary),  # A Task that is merged into its job's template.
    Index(
        "ix_tasks_undone",
        "job",
        "ordinal",
        sqlite_where=text("due IS NOT NULL"),
        postgresql_where=text("due IS NOT NULL"),
    ),
)
