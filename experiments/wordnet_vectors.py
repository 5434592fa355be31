"""Embed 60 000 WordNet definitions and 10 000 words, for the benchmarks.

    python -m experiments.wordnet_vectors /usr/share/wordnet/data.noun DIR/embeddings

It needs `pip install onnxruntime "tokenizers>=1" huggingface_hub`, and downloads the model.
"""

import argparse
import random
from collections import defaultdict
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnxruntime import InferenceSession
from tokenizers import Tokenizer, Truncation

MODEL = "Xenova/all-MiniLM-L6-v2"
MOST_TOKENS = 32


def embed(texts: list[str]) -> NDArray[np.float32]:
    """The mean of each text's token vectors, scaled to length 1."""
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.padding = None
    tokenizer.truncation = Truncation(MOST_TOKENS)
    model = InferenceSession(hf_hub_download(MODEL, "onnx/model_quantized.onnx"))
    tokens = [encoded.ids for encoded in tokenizer.compile().encode_batch(texts)]
    by_length = defaultdict(list)  # batches of one length need no padding
    for row, listed in enumerate(tokens):
        by_length[len(listed)].append(row)
    vectors = np.empty((len(texts), 384), np.float32)
    for rows in by_length.values():
        for start in range(0, len(rows), 32):
            batch = rows[start : start + 32]
            ids = np.array([tokens[row] for row in batch])
            feed = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": 0 * ids,
            }
            vectors[batch] = model.run(None, feed)[0].mean(axis=1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nouns", type=Path, help="WordNet 3.0's data.noun")
    parser.add_argument("folder", type=Path, help="where the two .npy files go")
    options = parser.parse_args()
    lines = options.nouns.read_text(encoding="utf-8").splitlines()
    entries = [line.split(" | ", 1) for line in lines if not line.startswith(" ")]
    random.Random(0).shuffle(entries)
    definitions = [gloss.split('; "')[0].strip() for _, gloss in entries[:60_000]]
    words = [head.split()[4].replace("_", " ").lower() for head, _ in entries[:10_000]]
    options.folder.mkdir(parents=True, exist_ok=True)
    np.save(options.folder / "wordnet60k_items.npy", embed(definitions))
    np.save(options.folder / "wordnet60k_queries.npy", embed(words))


if __name__ == "__main__":
    main()
