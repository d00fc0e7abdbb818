"""The gateway: the library's catalogs, searches and jobs, served over gRPC."""

from findling.gateway.serve import serve_all, serve_gateway

__all__ = ["serve_all", "serve_gateway"]
