"""An ONNX sentence model, and how alike it finds texts. It needs the `semantic` extra."""

import hashlib
import os
from collections.abc import Callable, Container, Mapping, Sequence
from pathlib import Path

# The runtime reports to Microsoft unless this is set before it loads. With `putenv` it stays out
# of `os.environ`, which services inherit.
os.putenv("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

from ...state.store.state_store import StateStore
from ..cache import Cache

_MOST_TOKENS = 256
_OWNERS_PER_WRITE = 25  # so that a search that is cut short keeps most of its work


class Encoder:
    def __init__(self, weights: Path, vocabulary: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = 1  # the other cores are the stack's
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        tokenizer = Tokenizer.from_file(str(vocabulary))
        tokenizer.padding, tokenizer.truncation = None, Truncation(_MOST_TOKENS)
        self._tokenizer = tokenizer.compile()
        self._digest = hashlib.sha256(weights.read_bytes() + vocabulary.read_bytes()).hexdigest()
        self._record = np.dtype([("text", "V16"), ("vector", "<f2", self.embed("a test").shape)])

    def embed(self, text: str) -> np.ndarray:
        """Return the mean of its tokens' vectors, at length 1.

        Texts go one at a time, since in a batch a quantized model lets each affect the others.
        """
        ids = np.array([self._tokenizer.encode(text.encode(errors="replace").decode()).ids], "i8")
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        wanted = {each.name: given[each.name] for each in self._session.get_inputs()}
        tokens = np.asarray(self._session.run(None, wanted)[0])
        vector = tokens.reshape(-1, tokens.shape[-1]).mean(axis=0)
        return vector / np.linalg.norm(vector)

    def similarities(
        self,
        store: StateStore,
        query: str,
        texts: Mapping[str, Sequence[str]],
        existing: Callable[[], Container[str]],
        check: Callable[[], None] = lambda: None,
    ) -> dict[str, list[float]]:
        """Return the cosine of each owner's texts to `query`, embedding only what isn't cached."""
        cache, asked = Cache(store, "vectors", self._digest), self.embed(query)
        found, changed = dict[str, list[float]](), dict[str, bytes]()
        for owner, own in texts.items():
            cached = cache.get(owner) or b""
            old = np.frombuffer(cached, self._record)
            known = dict(zip(map(bytes, old["text"]), old["vector"], strict=True))
            records = np.empty(len(own), self._record)
            for at, text in enumerate(own):
                digest = hashlib.sha256(text.encode(errors="replace")).digest()[:16]
                if digest not in known:
                    check()
                    known[digest] = self.embed(text)
                records[at] = digest, known[digest]
            found[owner] = (records["vector"].astype("f4") @ asked).tolist()
            if (now := records.tobytes()) != cached:
                changed[owner] = now
            if len(changed) == _OWNERS_PER_WRITE:
                cache.put(changed, existing)
                changed = {}
        cache.put(changed, existing)
        return found
