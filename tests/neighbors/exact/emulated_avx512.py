"""The AVX-512 path of the products, run on any CPU with its three instructions restated.

Run it as a script with a kernel folder of its own, since it changes what the kernels compile to.
"""

import numpy as np
from llvmlite import ir

from hubkit.neighbors._vectors import I8, I16, I32, call, shuffle, splat
from hubkit.neighbors.exact.products import _multiply
from tests.neighbors.exact import test_products, test_sketches


def summed_products(builder, left, right, element, group):
    """Neighbouring products, added in 32 bits. Left bytes are unsigned, and all else is signed."""
    count = 512 // element.width
    left, right = (builder.bitcast(side, ir.VectorType(element, count)) for side in (left, right))
    wide, extend = ir.VectorType(I32, count), builder.zext if element is I8 else builder.sext
    products = builder.mul(extend(left, wide), builder.sext(right, wide))
    total = ir.VectorType(I32, count // group)(None)
    for first in range(group):
        total = builder.add(total, shuffle(builder, products, products, range(first, count, group)))
    return total


def vpmaddwd(builder, left, right):
    return summed_products(builder, left, right, I16, 2)


def vpmaddubsw(builder, left, right):
    sums = summed_products(builder, left, right, I8, 2)
    for beyond, end in ((">", 2**15 - 1), ("<", -(2**15))):
        ends = splat(builder, I32(end), 32)
        sums = builder.select(builder.icmp_signed(beyond, sums, ends), ends, sums)
    return builder.trunc(sums, ir.VectorType(I16, 32))


def vpdpbusd(builder, total, left, right):
    return builder.add(total, summed_products(builder, left, right, I8, 4))


INSTRUCTIONS = {
    "llvm.x86.avx512.pmaddw.d.512": vpmaddwd,
    "llvm.x86.avx512.pmaddubs.w.512": vpmaddubsw,
    "llvm.x86.avx512.vpdpbusd.512": vpdpbusd,
}
used = set()


def restated_call(builder, name, result, *arguments):
    if not name.startswith("llvm.x86"):
        return call(builder, name, result, *arguments)
    used.add(name)
    return INSTRUCTIONS[name](builder, *arguments)


if __name__ == "__main__":
    _multiply.call = restated_call
    _multiply.has_feature = lambda context, name: name in ("avx2", "avx512bw", "avx512vnni")
    X = np.random.default_rng(0).normal(size=(300, 131))
    for name in ("full bytes", "small bytes", "prefix"):
        for width in test_sketches.WIDTHS:
            test_sketches.check_products(name, width)
        for queries in (None, X[:1] + 1, X[:13] + 1):
            test_products.check(X, queries, 7, "cosine", test_products.SKETCHES[name])
    assert used == set(INSTRUCTIONS)
