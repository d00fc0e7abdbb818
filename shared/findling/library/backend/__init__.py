"""All that a gateway does, apart from speaking a protocol. Commands on one machine never import it."""
