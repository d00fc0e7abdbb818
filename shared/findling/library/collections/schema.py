"""The tables of collections. Paths are bytes, since a file's name need not be valid Unicode."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, LargeBinary, Table, Text

from findling.library.schema import metadata as metadata

collections = Table(
    "collections",
    metadata,
    Column("id", Text, primary_key=True),  # Its blobs lie under this. A name may be used again, and this not.
    Column("name", Text, nullable=False, unique=True),
    Column("uploaded", Boolean, nullable=False),  # If so, it keeps copies, and its paths are never opened.
)

files = Table(
    "files",
    metadata,
    Column("collection", Text, primary_key=True),
    Column("path", LargeBinary, primary_key=True),
    Column("size", BigInteger, nullable=False),
    Column("stamp", Text, nullable=False),
    Column("mount", LargeBinary, nullable=False),
    Column("hash", Text, nullable=False),
    Column("shard", Text, nullable=False, index=True),
    Index("ix_files_hash", "collection", "hash"),
)

# A shard never changes. A picture in it that no file points to has been deleted.
shards = Table(
    "shards",
    metadata,
    Column("key", Text, primary_key=True),  # That of its blob.
    Column("collection", Text, nullable=False, index=True),
    Column("recipe", Text, nullable=False),  # Every version and setting that made it. Empty once damaged.
    Column("files", Integer, nullable=False),  # How many different ones it was made of.
    Column("bytes", BigInteger, nullable=False),
)

# Blobs that may exist and may not be needed: a row is written before the blob, or as its last use ends.
strays = Table(
    "strays",
    metadata,
    Column("key", Text, primary_key=True),
    Column("collection", Text, nullable=False),
    Column("hash", Text),  # If it is a picture's copy.
)
