"""Makes this a regular package, so that one named `tests` from PyPI cannot hide it."""
