"""The index of a collection: digests of pictures, shards of them, and the shortlist for an object."""
