"""Wasmtime's side of the differential test and of the benchmark.

    peer.py observe               Reads cases as JSON, and prints what each does as JSON
    peer.py time COMPILER FILE N  Prints the least seconds to compile a module and to call run(N), and what run(1) gives
"""
import json
import math
import struct
import sys
import timeit
import zlib
from typing import Any

import wasmtime
from wasmtime import _bindings

WINCH = 2
REPEATS = 3
FLOATS = {"f32": ("<f", "<I"), "f64": ("<d", "<Q")}


def engine(compiler: str) -> Any:
    """An engine that compiles on one thread. `quick` is Cranelift with no optimisation."""
    config = wasmtime.Config()
    config.parallel_compilation = False
    if compiler == "winch":
        _bindings.wasmtime_config_strategy_set(config.ptr(), WINCH)
    else:
        config.wasm_exceptions = True
        config.cranelift_opt_level = "none" if compiler == "quick" else "speed"
    return wasmtime.Engine(config)


def argument(kind: str, bits: int) -> object:
    if kind in FLOATS:
        return struct.unpack(FLOATS[kind][0], struct.pack(FLOATS[kind][1], bits))[0]
    return bits if kind in ("i32", "i64") else None


def show(kind: str, value: Any) -> str:
    if kind in FLOATS:
        return "nan" if math.isnan(value) else str(struct.unpack(FLOATS[kind][1], struct.pack(FLOATS[kind][0], value))[0])
    return str(value) if kind in ("i32", "i64") else "reference"


def stopped(error: Exception) -> str:
    code = getattr(error, "trap_code", None)
    if code is None or code.name == "UNCAUGHT_EXCEPTION":
        return "exception" if "exception" in str(error).lower() else str(error)
    return str(code.name)


def observe(judge: Any, case: Any) -> list[str]:
    """After a call ends in `unreachable`, which may mean that its fuel is spent, the next has a new instance."""
    store, module, seen, exports = wasmtime.Store(judge), wasmtime.Module(judge, bytes(case["module"])), [], None
    for call in case["calls"]:
        try:
            exports = exports or wasmtime.Instance(store, module, []).exports(store)
        except (wasmtime.Trap, wasmtime.WasmtimeError) as error:
            return [stopped(error)]
        try:
            results = exports[call["name"]](store, *(argument(*arg) for arg in call["args"]))
            results = results if isinstance(results, (list, tuple)) else [results]
            ending = " ".join(show(*result) for result in zip(call["results"], results))
        except (wasmtime.Trap, wasmtime.WasmtimeError) as error:
            ending = stopped(error)
        state = [show(kind, exports[name].value(store)) for name, kind in case["globals"]]
        state += [str(zlib.crc32(exports[name].get_buffer_ptr(store))) for name in case["memories"]]
        seen.append(f"{call['name']}: {ending}; {' '.join(state)}")
        exports = None if ending == "UNREACHABLE" else exports
    return seen


def measure(compiler: str, path: str, count: int) -> None:
    """As in the other engines, every import fails with EBADF."""
    with open(path, "rb") as file:
        binary, peer = file.read(), engine(compiler)
    compiling = min(timeit.repeat(lambda: wasmtime.Module(peer, binary), number=1, repeat=REPEATS))
    module, store = wasmtime.Module(peer, binary), wasmtime.Store(peer)
    imports = [wasmtime.Func(store, item.type, lambda *_: 8) for item in module.imports]
    run = wasmtime.Instance(store, module, imports).exports(store)["run"]
    result = run(store, 1)
    print(compiling, min(timeit.repeat(lambda: run(store, count), number=1, repeat=REPEATS)), result)


if sys.argv[1] == "observe":
    quick = engine("quick")
    json.dump([observe(quick, case) for case in json.load(sys.stdin)], sys.stdout)
else:
    measure(sys.argv[2], sys.argv[3], int(sys.argv[4]))
