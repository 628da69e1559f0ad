"""The application under test: it finds documents with BM25, and answers with their best sentence."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from bm25 import Index

TOP_K = 3
DOCUMENTS = {
    path.name: path.read_text("utf-8") for path in sorted((Path(__file__).parent / "documents").glob("*.md"))
}
INDEX = Index(DOCUMENTS)


def retrieve(question: str, index: Index) -> list[dict[str, Any]]:
    hits = index.search(question)[:TOP_K]
    return [{"id": name, "text": DOCUMENTS[name], "score": score} for name, score in hits]


def sentences(document: str) -> list[str]:
    _title, _, body = document.partition("\n")
    return re.split(r"(?<=\.) ", " ".join(body.split()))


def best_sentence(question: str, documents: list[dict[str, Any]]) -> str:
    """Stands where a real application would call its model."""
    candidates = {sentence: sentence for document in documents for sentence in sentences(document["text"])}
    hits = Index(candidates).search(question)
    return hits[0][0] if hits else "I could not find that."


def answer(question: str, index: Index = INDEX) -> dict[str, Any]:
    documents = retrieve(question, index)
    return {"output": best_sentence(question, documents), "documents": documents}
