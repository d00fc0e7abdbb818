"""The store's tables. A change here needs a migration, and its number in `REVISION`."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

REVISION = "0001"

metadata = MetaData()

catalogs = Table(
    "catalogs",
    metadata,
    Column("name", Text, primary_key=True),
    Column("head", Text, nullable=False),  # The key of its current version.
    Column("changes", Integer, nullable=False),
)

# The views of each version. A version's key is a hash of its entries, so these rows never change.
entries = Table(
    "entries",
    metadata,
    Column("version", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("object", Text, nullable=False),
    Column("view", Text, nullable=False),
    Column("picture", Text, nullable=False),  # The hash of a file as it was given, as is the mask.
    Column("mask", Text),
    Column("box", JSON),
)

# What calibration made of a version, for each route that it ran on. These are in the version's key too.
outcomes = Table(
    "outcomes",
    metadata,
    Column("version", Text, primary_key=True),
    Column("route", Text, primary_key=True),
    Column("file", Text, nullable=False),  # The hash of an archive.
)

# What work in progress needs. Holding a version holds its entries and their files.
holds = Table(
    "holds",
    metadata,
    Column("holder", Text, primary_key=True),
    Column("subject", Text, primary_key=True),  # The key of a version, an entry or a file.
    Column("expires", DateTime(timezone=True)),
)

# Every blob that may exist: its row is written before it, and deleted after it.
blobs = Table(
    "blobs",
    metadata,
    Column("key", Text, primary_key=True),
    Column("subject", Text, nullable=False, index=True),  # It is needed while this is.
    Column("role", Text, nullable=False),  # A later blob of the same subject and role supersedes it.
    Column("superseded", Boolean, nullable=False),
)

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
    Column("aims", JSON),  # What a calibration was asked for, and on which version.
    Column("doing", Text),  # The title of its round. Null for a search.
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
    Index(
        "ix_tasks_undone",
        "job",
        "ordinal",
        sqlite_where=text("due IS NOT NULL"),
        postgresql_where=text("due IS NOT NULL"),
    ),
)
