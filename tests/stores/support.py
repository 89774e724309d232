"""Helpers for the tests of the stores."""

import rimeid


def open_sequence(url, name="orders", **options):
    """Opens a sequence from 1 that fetches one number at a time."""
    return rimeid.Sequence(
        name, store=url, **{"start": 1, "step": 1, "max_step": 1, "timeout": "30s", **options}
    )


def add_query(url, query):
    return f"{url}{'&' if '?' in url else '?'}{query}"
