"""The gateway over HTTP: a JSON API, its OpenAPI description, metrics, and the console's files."""
