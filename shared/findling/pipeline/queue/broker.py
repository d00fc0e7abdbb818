"""RabbitMQ through pika, which no other module knows. Its failures leave here as `UnavailableError`."""

import logging
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from queue import Empty
from queue import Queue as Inbox  # A SimpleQueue's timed get can hang after a signal.
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import pika
from pika.adapters.thread_safe_connection import Channel
from pika.adapters.utils.connection_workflow import AMQPConnectorException
from pika.exceptions import AMQPError

from findling.pipeline.errors import UnavailableError
from findling.shared.errors import InputError

POLL = 0.1  # Seconds between looks at whether a connection has died, or we should stop.
CONFIRM_TIMEOUT = 30.0
RECONNECT_PAUSE = 1.0

log = logging.getLogger(__name__)


class Queue(NamedTuple):
    name: str
    arguments: Mapping[str, Any] | None = None
    """Those of a durable queue. With none, it is exclusive to its consumer and ends with it."""


class Depth(NamedTuple):
    waiting: int
    """Messages that no consumer holds."""
    consumers: int


@dataclass(frozen=True)
class Delivery:
    """A message, which comes again unless it is settled before its connection ends."""

    queue: Queue
    body: bytes
    _channel: Channel
    _tag: int

    @property
    def held(self) -> bool:
        """False once the broker has taken it back."""
        return self._channel.is_open

    def ack(self) -> None:
        with suppress(UnavailableError), _translated():
            self._channel.basic_ack(self._tag)

    def discard(self) -> None:
        """Send it to its queue's dead letters."""
        with suppress(UnavailableError), _translated():
            self._channel.basic_reject(self._tag, requeue=False)


class Broker:
    """Connects when first needed, and again after a failure. Safe across threads."""

    def __init__(self, url: str) -> None:
        self._parameters = _parameters(url)
        self._publisher: _Publisher | None = None
        self._lock = threading.Lock()

    def publish(self, messages: Sequence[tuple[Queue, bytes]]) -> None:
        """Return once the broker has all of them. One for an exclusive queue that has ended is dropped."""
        with self._publishing() as publisher:
            publisher.publish(messages)

    def depth(self, queue: Queue) -> Depth:
        with self._publishing() as publisher:
            return _declare(publisher.channel, queue)

    def deliveries(
        self, queues: Sequence[Queue], stop: threading.Event, prefetch: int, listening: threading.Event
    ) -> Iterator[Delivery]:
        """Messages from all `queues` in order of arrival, through any outage, until `stop` is set.

        At most `prefetch` of each queue are unsettled at once. `listening` is set while connected.
        pika's own thread sends heartbeats, so the caller may take long over a message.
        """
        while not stop.is_set():
            try:
                # Not the publisher's connection, which the broker blocks when it is short of room.
                with _translated(), pika.Connection(self._parameters) as connection:
                    yield from _consume(connection.channel(), queues, stop, prefetch, listening)
            except UnavailableError as error:
                log.warning("%s; trying again", error)
                stop.wait(RECONNECT_PAUSE)

    def close(self) -> None:
        with self._lock:
            if self._publisher:
                self._publisher.close()

    @contextmanager
    def _publishing(self) -> Iterator["_Publisher"]:
        with _translated():
            with self._lock:
                if self._publisher and self._publisher.channel.is_closed:
                    self._publisher.close()
                    self._publisher = None
                publisher = self._publisher = self._publisher or _Publisher(self._parameters)
            try:
                yield publisher
            except Exception:
                publisher.close()  # What it has declared and what awaits a confirm are now in doubt.
                raise


class _Publisher:
    """One connection, whose publishes wait for their confirms."""

    def __init__(self, parameters: pika.URLParameters) -> None:
        self._connection = pika.Connection(parameters)
        self.channel = self._connection.channel()
        self.channel.confirm_delivery(self._confirmed)
        self.channel.add_on_return_callback(self._returned)
        self._declared: set[str] = set()
        self._unconfirmed: dict[int, Future[bool]] = {}
        self._sent = 0
        self._lock = threading.Lock()

    def publish(self, messages: Sequence[tuple[Queue, bytes]]) -> None:
        with self._lock:  # The broker numbers messages in the order in which they are sent.
            confirms = [self._send(queue, body) for queue, body in messages]
        deadline = time.monotonic() + CONFIRM_TIMEOUT
        while wait(confirms, POLL).not_done:
            if self.channel.is_closed or time.monotonic() > deadline:
                raise UnavailableError("the broker did not confirm a message")
        if not all(confirm.result() for confirm in confirms):
            raise UnavailableError("the broker refused a message")

    def close(self) -> None:
        self._connection.abort()

    def _send(self, queue: Queue, body: bytes) -> Future[bool]:
        durable = queue.arguments is not None
        if durable and queue.name not in self._declared:
            _declare(self.channel, queue)
            self._declared.add(queue.name)
        self._sent += 1
        confirm = self._unconfirmed[self._sent] = Future()
        properties = pika.BasicProperties(
            delivery_mode=pika.DeliveryMode.Persistent, message_id=str(self._sent)
        )
        self.channel.basic_publish("", queue.name, body, properties, mandatory=durable)
        return confirm

    def _confirmed(self, frame: Any) -> None:
        last = frame.method.delivery_tag
        for number in list(self._unconfirmed) if frame.method.multiple else [last]:
            if number <= last:
                self._settle(number, isinstance(frame.method, pika.spec.Basic.Ack))

    def _returned(self, channel: Channel, method: Any, properties: Any, body: bytes) -> None:
        """Its queue was deleted. The broker goes on to confirm it all the same."""
        self._settle(int(properties.message_id), False)

    def _settle(self, number: int, stored: bool) -> None:
        if confirm := self._unconfirmed.pop(number, None):
            confirm.set_result(stored)


def _consume(
    channel: Channel,
    queues: Sequence[Queue],
    stop: threading.Event,
    prefetch: int,
    listening: threading.Event,
) -> Iterator[Delivery]:
    inbox: Inbox[Delivery] = Inbox()
    cancelled = threading.Event()  # By the broker, as when a queue is deleted.

    def subscribe(queue: Queue) -> None:
        def receive(channel: Channel, method: Any, properties: Any, body: bytes) -> None:
            inbox.put(Delivery(queue, body, channel, method.delivery_tag))

        _declare(channel, queue)
        channel.basic_consume(queue.name, receive)

    channel.basic_qos(prefetch_count=prefetch)
    channel.add_on_cancel_callback(lambda _: cancelled.set())
    for queue in queues:
        subscribe(queue)
    listening.set()
    try:
        while not stop.is_set():
            if channel.is_closed or cancelled.is_set():
                raise UnavailableError("the broker stopped delivering")
            with suppress(Empty):
                yield inbox.get(timeout=POLL)
    finally:
        listening.clear()


def _declare(channel: Channel, queue: Queue) -> Depth:
    durable = queue.arguments is not None
    state = channel.queue_declare(
        queue.name, durable=durable, exclusive=not durable, arguments=queue.arguments
    )
    return Depth(state.method.message_count or 0, state.method.consumer_count or 0)


def _parameters(url: str) -> pika.URLParameters:
    try:
        if urlsplit(url).scheme not in ("amqp", "amqps"):
            raise ValueError("another scheme")
        parameters = pika.URLParameters(url)
    except (ValueError, TypeError):
        # Neither the URL nor the cause is repeated: either may hold the password.
        raise InputError("the broker's URL must look like amqp://USER:PASSWORD@HOST:PORT/VHOST") from None
    parameters.blocked_connection_timeout = CONFIRM_TIMEOUT
    return parameters


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (AMQPError, AMQPConnectorException, OSError) as error:
        raise UnavailableError(f"the broker is unavailable: {error!r}") from error
