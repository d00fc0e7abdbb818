"""Stages over gRPC: the messages, the server and its one adapter, and the proxy that calls it."""
