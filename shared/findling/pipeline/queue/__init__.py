"""Stages joined by RabbitMQ. `dispatcher` is the side that sends tasks, and `worker` the side that works."""
