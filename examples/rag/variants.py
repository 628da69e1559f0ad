"""Two changes to the application that sound harmless. The gate blocks both."""

from __future__ import annotations

import textwrap
from typing import Any

import app
from bm25 import Index

SMALL_INDEX = Index({name: text[:150] for name, text in app.DOCUMENTS.items()})


def small_index(question: str) -> dict[str, Any]:
    """Saves memory by indexing only the start of each document."""
    return app.answer(question, SMALL_INDEX)


def short_answers(question: str) -> dict[str, Any]:
    """Cuts each answer to fit a phone's notification."""
    result = app.answer(question)
    return {**result, "output": textwrap.shorten(result["output"], 60, placeholder="...")}
