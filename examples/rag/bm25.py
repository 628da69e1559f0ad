"""Ranks texts for a query with Okapi BM25."""

from __future__ import annotations

import math
import re
from collections import Counter

K1, B = 1.2, 0.75
STOP_WORDS = set(
    "a an and are at be can do does for from how i if in is it my of on or s the to we what when where which"
    " who will with you your".split()
)


def terms(text: str) -> list[str]:
    """Returns the words that carry meaning, without their commonest English endings."""
    words = [word for word in re.findall(r"\w+", text.lower()) if word not in STOP_WORDS]
    return [re.sub(r"(?<=\w{3})(ing|ed|es|e|(?<!s)s)$", "", word) for word in words]


class Index:
    def __init__(self, texts: dict[str, str]) -> None:
        self.counts = {name: Counter(terms(text)) for name, text in texts.items()}
        self.total_length = sum(sum(counts.values()) for counts in self.counts.values())
        texts_with = Counter(term for counts in self.counts.values() for term in counts)
        self.idf = {term: math.log(1 + (len(texts) - n + 0.5) / (n + 0.5)) for term, n in texts_with.items()}

    def search(self, query: str) -> list[tuple[str, float]]:
        """Returns the name and score of each text that shares a term with the query, best first."""
        wanted, hits = terms(query), []
        for name, counts in self.counts.items():
            if shared := [term for term in wanted if term in counts]:
                relative_length = sum(counts.values()) * len(self.counts) / self.total_length
                norm = K1 * (1 - B + B * relative_length)
                score = sum(
                    self.idf[term] * counts[term] * (K1 + 1) / (counts[term] + norm) for term in shared
                )
                hits.append((name, score))
        return sorted(hits, key=lambda hit: -hit[1])
