"""Collections: pictures that are encoded once, so that a search need look at only a few of them."""
