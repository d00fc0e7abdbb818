"""The Python API on a gateway. Only `open_library(server=...)` imports it, since gRPC is slow to load."""
