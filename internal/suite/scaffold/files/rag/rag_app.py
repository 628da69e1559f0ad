"""A stand-in for your RAG application. Replace retrieve and generate with calls to your own."""

from __future__ import annotations

import re

DOCUMENTS = {
    "returns.md": "You can return an item within 30 days. Gift cards cannot be returned.",
    "shipping.md": "Standard shipping takes four days. Express shipping costs $12.",
    "lamp.md": "The desk lamp has a two-year warranty. The lamp takes an E14 bulb.",
    "chair.md": "The office chair has a five-year warranty. The chair carries up to 120 kg.",
    "support-ko.md": "고객센터는 평일 오전 9시에 엽니다. 고객센터는 오후 6시에 문을 닫습니다.",
}


def shared_words(question: str, text: str) -> int:
    return len(set(re.findall(r"\w+", question.lower())) & set(re.findall(r"\w+", text.lower())))


def retrieve(question: str) -> list[dict]:
    ranked = sorted(DOCUMENTS, key=lambda name: -shared_words(question, DOCUMENTS[name]))
    return [{"id": name, "text": DOCUMENTS[name]} for name in ranked[:2]]


def generate(question: str, documents: list[dict]) -> str:
    """Quote the closest sentence. This rule stands in for your prompt and model."""
    sentences = [s for document in documents for s in re.split(r"(?<=\.) ", document["text"])]
    return max(sentences, key=lambda sentence: shared_words(question, sentence))


def answer(input: str) -> dict:
    """assay passes the case's input, and scores both the answer and the documents, best first."""
    documents = retrieve(input)
    return {"output": generate(input, documents), "documents": documents}
