"""The Host's models, for the length of one check."""

import threading
from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from dlos_sdk import Entailment, Host, Pair
from dlos_sdk.jobs import Stretches, scores
from dlos_sdk.v1.host_pb2 import Rejection

Vectors = NDArray[np.float64]

# A vector depends on its text alone, so keeping those of rules and promises changes no result.
_KEPT: LRUCache[tuple[str, str], bytes] = LRUCache(10_000)
_KEPT_LOCK = threading.Lock()


class Models:
    def __init__(self, host: Host, tenant: str, gaps: list[str]) -> None:
        """What no model can read is added to `gaps`."""
        self._host = host
        self._tenant = tenant
        self._gaps = gaps
        self._vectors: dict[str, bytes] = {}

    def embed(self, texts: Sequence[str], *, keep: bool = False) -> Vectors:
        """One row for each text. `keep` is for texts that later checks will ask for again."""
        if keep:
            with _KEPT_LOCK:
                self._vectors |= {text: kept for text in texts if (kept := _KEPT.get((self._tenant, text)))}
        if new := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            self._vectors.update(zip(new, self._host.embed(new), strict=True))
            if keep:
                with _KEPT_LOCK:
                    _KEPT.update({(self._tenant, text): self._vectors[text] for text in new})
        rows = np.frombuffer(b"".join(self._vectors[text] for text in texts), "<f4")
        return rows.reshape(len(texts), -1).astype(np.float64)

    def entail(self, premise: str, hypothesis: str, *languages: str, model: str = "meaning") -> Entailment:
        """Give the texts' languages where they are known. An empty `model` is the profile's."""
        other = next((language for language in languages if language not in ("en", "")), None)
        language = other or ("en" if all(languages) else "")
        pair = Pair(premise=premise, hypothesis=hypothesis, language=language, model=model)
        (result,) = self._host.entail([pair])
        if result.unjudged:
            self._gaps.append(result.unjudged)
        return result

    def scores(self, asked: Sequence[Stretches]) -> list[list[float]]:
        return scores(self._host, asked)

    def recall(self, texts: Sequence[str], similarity: float) -> list[Rejection]:
        return self._host.recall(texts, similarity)


def is_english(text: str, language: str = "") -> bool:
    """Whether the reader can read it. Where the language is not known, its letters decide."""
    return language == "en" or (not language and all(each.isascii() for each in text if each.isalpha()))
