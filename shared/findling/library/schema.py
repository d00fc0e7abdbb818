"""The store's tables. A change here or in `backend.schema` needs a migration, and a new `REVISION`."""

from sqlalchemy import JSON, Boolean, Column, DateTime, Integer, MetaData, Table, Text, false

REVISION = "0003"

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
    Column("negative", Boolean, nullable=False, server_default=false()),
    Column("sketch", Boolean, nullable=False, server_default=false()),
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
