"""Why a scene gave its results: an explanation in words, and layers to look at."""
