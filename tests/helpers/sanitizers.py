"""Keeps the sanitized run short."""

import os

import pytest

#: For a test of many compilations or outside programs, whose code paths other tests take too.
too_slow_to_sanitize = pytest.mark.skipif(
    "TFC_SANITIZED" in os.environ, reason="it takes long, and runs no code that is its own"
)


def pairs(cases, kinds):
    """Each case with each kind; but under the sanitizers, with one kind by turns."""
    if "TFC_SANITIZED" in os.environ:
        return [(case, kinds[number % len(kinds)]) for number, case in enumerate(cases)]
    return [(case, kind) for case in cases for kind in kinds]
