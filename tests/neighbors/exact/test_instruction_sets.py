"""Every path that this CPU can run gives the same bits, and the portable one compiles for ARM."""

import os
import pickle
import platform
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from llvmlite import binding, ir
from numba import typeof, types
from numba.core.registry import cpu_target

from hubkit.neighbors.exact.products import _multiply
from hubkit.neighbors.exact.products._screen import screen_block
from tests.neighbors.exact import test_products

PATHS = {
    "avx512bw": "+avx512bw,+avx512f,+avx512dq,+avx512vl,+avx2,+fma,+popcnt",
    "avx2": "+avx2,+fma,+popcnt",
    "portable": "",
}

DENSE_SEARCHES = """
import sys
from pathlib import Path

import numpy as np
from numba.core.registry import cpu_target

from hubkit.neighbors.exact import _sweep
from hubkit.neighbors.exact.bytes import _screen as _byte_screen
from hubkit.neighbors.exact.tree import _search as _tree
from hubkit.neighbors.exact.bytes._sums import instruction_set
from tests.neighbors.exact.dense_cases import DEFINITIONS, KINDS, check, make, make_job

assert instruction_set(cpu_target.target_context) == sys.argv[1]
for kind in KINDS:
    X = make(kind, (700, 11))
    for metric in DEFINITIONS:
        check(X, make_job(X, 9, X[:13]), metric)
for width in [*range(1, 18), 256, 257, 600]:
    X = make("normal", (150, width))
    assert check(X, make_job(X, 17, X[:6])) == 1
X = make("binary", (40, 1)) * np.ones(1100)  # the largest sums that bytes can give
X = make("normal", (40, 1100)) * 1e-9 + X
X.flags.writeable = False
assert check(X, make_job(X, 39)) == 1
for kernel in (_byte_screen._nominate, _byte_screen._measure, _sweep._sweep, _tree._descend):
    Path(sys.argv[2], kernel.__name__ + ".ll").write_text(kernel.inspect_llvm(kernel.signatures[0]))
"""

PRODUCT_SEARCHES = """
import sys

import numpy as np

from hubkit.neighbors.exact.products._multiply import FLOAT32, INT16, fastest_precision
from tests.neighbors.exact import test_inverted, test_products, test_sketches

assert fastest_precision() == (FLOAT32 if sys.argv[1] == "portable" else INT16)
for name in set(test_products.RUNNABLE) - {"float32"}:
    for width in test_sketches.WIDTHS:
        test_sketches.check_products(name, width)
for generate in test_products.DATA.values():
    for shape in [(300, 9), (140, 401)]:
        X = generate(np.random.default_rng(0), shape)
        for metric in test_products.METRICS:
            for sketch in (None, test_products.SKETCHES["bytes alone"]):
                test_products.check(X, None, 7, metric, sketch)
for name in test_inverted.VALUES:
    for metric in test_inverted.METRICS:
        test_inverted.check(test_inverted.scattered(name, 0.1, metric), None, 9, metric)
"""

EMULATED_AVX512 = """
import runpy

runpy.run_module("tests.neighbors.exact.emulated_avx512", run_name="__main__")
"""

SCREEN_ASSEMBLY = """
import pickle, sys

from hubkit.neighbors.exact.products._screen import screen_block

signature = pickle.load(sys.stdin.buffer)
screen_block.compile(signature)
print(screen_block.inspect_asm(signature))
"""


def run_on(path, script, folder):
    """Run a script in a new process, with kernels compiled afresh for one path."""
    host = binding.get_host_cpu_features()
    if not all(host.get(feature[1:]) for feature in PATHS[path].split(",") if feature):
        pytest.skip(f"This CPU lacks {path}.")
    target = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": PATHS[path]}
    done = subprocess.run(
        [sys.executable, "-c", script, path, folder],
        env={**os.environ, **target, "NUMBA_CACHE_DIR": str(folder)},
        cwd=Path(__file__).parents[3],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


# The host's own path is the one that all the other tests run.
@pytest.mark.slow
@pytest.mark.parametrize("path", ["avx2", "portable"])
def test_products_and_the_inverted_index_match_a_full_sort(path, tmp_path):
    run_on(path, PRODUCT_SEARCHES, tmp_path)


@pytest.mark.slow
def test_avx512_products_are_right_with_their_instructions_restated(tmp_path):
    run_on("portable", EMULATED_AVX512, tmp_path)


def products_assembly(triple, cpu, features, in_bytes, monkeypatch):
    """The kernel as another CPU would get it. It is only compiled, so any machine will do."""
    monkeypatch.setattr(_multiply, "has_feature", lambda _, name: f"+{name}" in features.split(","))
    monkeypatch.setattr(_multiply, "_has_sdot", lambda _: "+dotprod" in features)
    words, span = np.zeros((32, 16), np.int32), (0, 32)
    starts = _multiply.fastest_bytes()[0].starts(np.zeros((32, 1, 2), np.int32))
    starts = starts if in_bytes else None
    arguments = [typeof(each) for each in (words, starts, span, words[None], span, span, words)]
    signature, codegen = _multiply._multiply_words._defn(None, *arguments)

    context, module = cpu_target.target_context, ir.Module()
    context.refresh()
    kinds = [context.get_value_type(kind) for kind in arguments]
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), kinds), "multiply")
    builder = ir.IRBuilder(function.append_basic_block())
    codegen(context, builder, signature, function.args)
    builder.ret_void()
    return assemble(str(module), triple, cpu, features, optimize=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("triple", "cpu", "features", "instruction"),
    [
        ("x86_64", "icelake-server", "+avx2,+avx512bw,+avx512vnni", r"vpdpbusd\s.*zmm"),
        ("x86_64", "skylake-avx512", "+avx2,+avx512bw", r"vpmaddubsw\s.*zmm"),
        ("x86_64", "alderlake", "+avx2,+avxvnni", r"vpdpbusd\s.*ymm"),
        ("aarch64", "neoverse-n1", "+dotprod", r"sdot\s"),
        ("aarch64", "cortex-a72", "+neon", r"mla\s"),
    ],
)
def test_byte_products_compile_for_other_cpus(triple, cpu, features, instruction, monkeypatch):
    assembly = products_assembly(triple, cpu, features, True, monkeypatch)
    assert len(re.findall(instruction, assembly)) >= 8


@pytest.mark.slow
def test_int16_products_compile_for_avx512(monkeypatch):
    assembly = products_assembly("x86_64", "skylake-avx512", "+avx2,+avx512bw", False, monkeypatch)
    assert len(re.findall(r"vpmaddwd\s.*zmm", assembly)) >= 8


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="it targets x86")
@pytest.mark.parametrize(
    ("cpu", "features", "total", "instruction"),
    [
        ("skylake-avx512", "", types.int16, "vpmaddubsw"),
        ("icelake-server", ",+avx512vnni", types.int32, "vpdpbusd"),
    ],
)
def test_the_whole_screen_compiles_for_avx512(cpu, features, total, instruction, tmp_path):
    X = np.random.default_rng(0).normal(size=(40, 8))
    test_products.check(X, None, 3, "cosine", test_products.SKETCHES["full bytes"])
    job, words, starts, *rest = next(s for s in screen_block.signatures if s[2] != types.none)
    target = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": PATHS["avx512bw"] + features}

    assembly = subprocess.check_output(
        [sys.executable, "-c", SCREEN_ASSEMBLY],
        input=pickle.dumps((job, words, starts.copy(dtype=total), *rest)),
        env={**os.environ, **target, "NUMBA_CACHE_DIR": str(tmp_path)},
        cwd=Path(__file__).parents[3],
    )

    assert len(re.findall(rf"{instruction}\s.*zmm", assembly.decode())) >= 16


@pytest.mark.slow
@pytest.mark.parametrize("path", PATHS)
def test_each_path_matches_the_definition(path, tmp_path):
    run_on(path, DENSE_SEARCHES, tmp_path)

    code = (tmp_path / "_nominate.ll").read_text()
    assert ("psad.bw.512" in code) == (path == "avx512bw")
    assert ("llvm.x86" in code) == (path != "portable")
    if path == "portable":
        arm = {file.stem: assemble(file.read_text(), "aarch64") for file in tmp_path.glob("*.ll")}
        assert "uabd" in arm.pop("_nominate")  # NEON's absolute difference of bytes
        assert ["fabd" in assembly for assembly in arm.values()] == [True] * 3  # and of doubles


def assemble(code, architecture, cpu="", features="", optimize=False):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    target = binding.Target.from_triple(f"{architecture}-unknown-linux-gnu")
    machine = target.create_target_machine(cpu, features)
    module = binding.parse_assembly(code)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    if optimize:
        passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(3))
        passes.getModulePassManager().run(module, passes)
    return machine.emit_assembly(module)
