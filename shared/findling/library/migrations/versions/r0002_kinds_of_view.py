"""Views that are negatives or sketches."""

from alembic import op
from sqlalchemy import Boolean, Column, false

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for kind in "negative", "sketch":
        op.add_column("entries", Column(kind, Boolean, nullable=False, server_default=false()))
