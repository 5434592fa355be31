"""Sums of absolute differences (SADs) between byte codes, on each instruction set.

A word holds the codes of eight features of one row. A tile holds 32 rows word by word, so that one
register takes the same word of several rows. Every path gives the same integers.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from hubkit._core import intrinsic
from hubkit.neighbors._vectors import (
    I8,
    I16,
    I32,
    I64,
    address,
    as_bits,
    call,
    constant,
    extent,
    has_feature,
    load,
    shuffle,
    splat,
    store,
    unpack,
)

TILE_ROWS = 32
TEAM = 4  # queries that share each loaded register

# By CPU feature: the instruction, rows in a register, and registers of rows in flight.
_X86_PATHS = {
    "avx512bw": ("llvm.x86.avx512.psad.bw.512", 8, 4),
    "avx2": ("llvm.x86.avx2.psad.bw", 4, 2),
}
_WORDS_IN_16_BITS = 32  # 32 * 8 * 255 < 2**16

Operands = Callable[[Any], list[tuple[Any, Any]]]


def instruction_set(context: Any) -> str:
    """The path for the CPU that `context` compiles for."""
    return next((name for name in _X86_PATHS if has_feature(context, name)), "portable")


def _accumulate(builder: Any, first: list[Any], start: Any, stop: Any, terms: Any) -> list[Any]:
    """Add `terms(index)` to the vectors `first`, for each index in a range."""
    totals = [cgutils.alloca_once_value(builder, value) for value in first]
    with cgutils.for_range(builder, stop, start=start) as loop:
        for total, term in zip(totals, terms(loop.index), strict=True):
            builder.store(builder.add(builder.load(total), term), total)
    return [builder.load(total) for total in totals]


def _x86_sums(builder: Any, instruction: str, operands: Operands, n_words: Any) -> list[Any]:
    def terms(word: Any) -> list[Any]:
        pairs = operands(word)
        result = ir.VectorType(I64, pairs[0][0].type.count // 8)
        return [call(builder, instruction, result, *pair) for pair in pairs]

    return _accumulate(builder, terms(I64(0)), I64(1), n_words, terms)


def _portable_sums(builder: Any, count: int, operands: Operands, n_words: Any) -> list[Any]:
    """Add differences in 16-bit lanes, and gather each row's four lanes before they overflow."""
    shorts, longs = ir.VectorType(I16, 8), ir.VectorType(I64, 2)

    def term(a: Any, b: Any) -> Any:
        high, low = (call(builder, f"llvm.{end}.v16i8", a.type, a, b) for end in ("umax", "umin"))
        pairs = builder.bitcast(builder.sub(high, low), shorts)
        even = builder.and_(pairs, constant(I16, [255] * 8))
        return builder.add(even, builder.lshr(pairs, constant(I16, [8] * 8)))

    def gather(lanes: Any) -> Any:
        total = builder.bitcast(lanes, longs)
        for bits in (32, 16):
            total = builder.add(total, builder.lshr(total, constant(I64, [bits] * 2)))
        return builder.and_(total, constant(I64, [0xFFFF] * 2))

    def chunk_sums(chunk: Any) -> list[Any]:
        start = builder.mul(chunk, I64(_WORDS_IN_16_BITS))
        end = builder.add(start, I64(_WORDS_IN_16_BITS))
        stop = builder.select(builder.icmp_signed("<", end, n_words), end, n_words)
        zeros = [ir.Constant(shorts, None)] * count
        sums = _accumulate(builder, zeros, start, stop, lambda w: [term(*p) for p in operands(w)])
        return [gather(lanes) for lanes in sums]

    n_chunks = builder.udiv(
        builder.add(n_words, I64(_WORDS_IN_16_BITS - 1)), I64(_WORDS_IN_16_BITS)
    )
    return _accumulate(builder, [ir.Constant(longs, None)] * count, I64(0), n_chunks, chunk_sums)


def _tile_sums(builder: Any, path: str, tile: Any, queries: list[Any], n_words: Any) -> list[Any]:
    """For each query, a vector of its SADs to the tile's rows."""
    instruction, n_rows, n_registers = _X86_PATHS.get(path, ("", 2, 2))
    octets = ir.VectorType(I8, 8 * n_rows)
    parts: list[list[Any]] = [[] for _ in queries]
    for first in range(0, TILE_ROWS, n_rows * n_registers):

        def operands(word: Any, first: int = first) -> list[tuple[Any, Any]]:
            start = builder.gep(tile, [builder.mul(word, I64(TILE_ROWS))])
            rows = [load(builder, start, n_rows, first + n * n_rows) for n in range(n_registers)]
            asked = [splat(builder, builder.load(builder.gep(q, [word])), n_rows) for q in queries]
            rows, asked = ([builder.bitcast(v, octets) for v in side] for side in (rows, asked))
            return [(row, query) for query in asked for row in rows]

        if instruction:
            sums = _x86_sums(builder, instruction, operands, n_words)
        else:
            sums = _portable_sums(builder, TEAM * n_registers, operands, n_words)
        halves = [builder.bitcast(total, ir.VectorType(I32, 2 * n_rows)) for total in sums]
        for n in range(0, len(halves), 2):
            low_halves = shuffle(builder, halves[n], halves[n + 1], range(0, 4 * n_rows, 2))
            parts[n // n_registers].append(low_halves)
    return [_concatenate(builder, part) for part in parts]


def _concatenate(builder: Any, vectors: list[Any]) -> Any:
    while len(vectors) > 1:
        both = range(2 * vectors[0].type.count)
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [shuffle(builder, a, b, both) for a, b in pairs]
    return vectors[0]


@intrinsic
def compare_tile(
    typing_context: Any,
    tiles: Any,
    tile: Any,
    codes: Any,
    query: Any,
    limits: Any,
    sums: Any,
    notes: Any,
    n_records: Any,
) -> Any:
    """Compare a tile with the team that starts at `query`, and return the new count of records.

    A query with any SAD below its limit gets a record: its 32 SADs in `sums`, and in `notes` the
    bits of the rows that passed, plus `(tile * TEAM + member) << 32`. Records are always written
    and only sometimes counted, since a branch here would often be mispredicted.
    """

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        opened = unpack(context, builder, signature, args)
        tiles, tile, codes, query, limits, sums, notes, n_records = opened
        team = [builder.add(query, I64(member)) for member in range(TEAM)]
        words = [address(builder, codes, member) for member in team]
        path, n_words = instruction_set(context), extent(builder, codes, 1)
        totals = _tile_sums(builder, path, address(builder, tiles, tile), words, n_words)
        for member, total in enumerate(totals):
            limit = splat(builder, builder.load(address(builder, limits, team[member])), TILE_ROWS)
            passed = as_bits(builder, builder.icmp_signed("<", total, limit))
            source = builder.add(builder.mul(tile, I64(TEAM << 32)), I64(member << 32))
            store(builder, total, builder.gep(sums.data, [builder.mul(n_records, I64(TILE_ROWS))]))
            builder.store(builder.or_(source, passed), address(builder, notes, n_records))
            counted = builder.zext(builder.icmp_signed("!=", passed, I64(0)), I64)
            n_records = builder.add(n_records, counted)
        return n_records

    index = types.int64
    return index(tiles, index, codes, index, limits, sums, notes, index), codegen
