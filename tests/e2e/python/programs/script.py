"""usage: script.py HELPER MODE

Has known answers. The tests find some lines by the comments at their ends.
"""

import asyncio
import ctypes
import os
import queue
import sys
import sysconfig
import threading
import time
import types
from collections.abc import Callable, Iterator
from typing import Any

# A call through the first releases the GIL.
helper = ctypes.CDLL(sys.argv[1])
helper_with_gil = ctypes.PyDLL(sys.argv[1])


def await_go() -> None:
    print("ready", flush=True)
    sys.stdin.readline()


def start(function: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=function, daemon=True)
    thread.start()
    return thread


def two_lines() -> None:
    for _ in range(30):
        helper.Allocate(100)  # thirty
    for _ in range(7):
        helper.Allocate(100)  # seven


class Shop:
    def __init__(self) -> None:
        helper.Allocate(1)

    def sell(self) -> None:
        helper.Allocate(1)


def called_back() -> None:
    helper.Allocate(1)


def through_c() -> None:
    helper.CallBack(ctypes.CFUNCTYPE(None)(called_back))


def produce() -> Iterator[int]:
    for i in range(5):
        helper.Allocate(1)
        yield i


def consume() -> None:
    sum(produce())
    for _ in produce():
        pass


async def fetch() -> None:
    await asyncio.sleep(0)
    helper.Allocate(1)


async def serve() -> None:
    await fetch()


def in_thread() -> None:
    helper.Allocate(1)


def in_child() -> None:
    helper.Allocate(1)


def größe_名() -> None:
    helper.Allocate(1)


def descend(depth: int) -> None:
    if depth > 1:
        descend(depth - 1)
    else:
        helper.Allocate(1)


def shapes() -> None:
    two_lines()
    for _ in range(100):
        Shop().sell()
    through_c()
    consume()
    asyncio.run(serve())
    start(in_thread).join()
    größe_名()
    descend(60)
    if os.fork() == 0:
        if "LD_PRELOAD" not in os.environ:
            time.sleep(1.5)  # Uprobes reach a child a moment after its birth.
        in_child()
        os._exit(0)
    os.wait()


def churn() -> None:
    """Each function is freed before the next is made, and so leaves it its address."""
    for i in range(1000, 1300):
        names = {"helper": helper}
        exec(compile(f"def f{i}(): helper.Allocate({i})\nf{i}()", f"made{i}.py", "exec"), names)
        names.clear()
    model = compile("helper.Allocate(size)", "model.py", "exec")
    for i in range(2000, 2300):
        changes: dict[str, Any] = {"co_name": f"f{i}"}
        if hasattr(model, "co_qualname"):
            changes["co_qualname"] = f"f{i}"
        types.FunctionType(model.replace(**changes), {"helper": helper, "size": i})()


def step(number: int) -> int:
    return number + 1


def burn(seconds: float) -> None:
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for i in range(2000):
            step(i)


def heavy() -> None:
    burn(0.03)  # heavy


def light() -> None:
    burn(0.01)


def without_gil() -> None:
    helper.Spin(150)


def spin() -> None:
    await_go()
    start(without_gil).join()
    for _ in range(15):
        heavy()
        light()


def waits() -> None:
    lock = threading.Lock()
    work: queue.Queue[None] = queue.Queue()
    simple_work: queue.SimpleQueue[None] = queue.SimpleQueue()

    def hold() -> None:
        while True:
            with lock:
                time.sleep(0.05)
            time.sleep(0.001)

    def want() -> None:
        while True:
            with lock:
                pass
            time.sleep(0.001)

    def rest() -> None:
        work.get()

    def rest_simply() -> None:
        simple_work.get()

    def compete() -> None:
        burn(1000)

    for function in (hold, want, rest, rest_simply, compete, compete):
        start(function)
    time.sleep(0.1)
    await_go()
    os._exit(0)


def make_objects(kept: list[Any]) -> None:
    for i in range(len(kept)):
        kept[i] = object()  # objects


def make_large(kept: list[Any]) -> None:
    for i in range(100):
        kept[i] = bytes(100_000)


def objects() -> None:
    await_go()
    helper.Allocate(1)
    kept = [None] * 200_000
    make_objects(kept)
    make_large(kept)


def remember() -> None:
    helper.Leak(100_000)  # leak


def leak() -> None:
    await_go()
    while True:
        remember()
        time.sleep(0.005)


def with_bad_caller(value: Callable[[int], int]) -> None:
    """Overwrites this frame's pointer to its caller, which is a field of each version's frames."""
    frame = id(sys._getframe())
    if sys.version_info >= (3, 11):
        header = 32 if sysconfig.get_config_var("Py_GIL_DISABLED") else 16
        frame = ctypes.c_size_t.from_address(frame + header + 8).value
    offset = {9: 24, 10: 24, 11: 48}.get(sys.version_info[1], 8)
    helper_with_gil.WhileCorrupt(ctypes.c_size_t(frame + offset), ctypes.c_size_t(value(frame)))


def corrupt() -> None:
    noise = ctypes.create_string_buffer(bytes(range(1, 256)) * 4)
    with_bad_caller(lambda frame: frame)
    with_bad_caller(lambda frame: 0x10)
    with_bad_caller(lambda frame: 0x7000_0000_0001)
    with_bad_caller(lambda frame: 2**64 - 8)
    with_bad_caller(lambda frame: ctypes.addressof(noise))
    print("unharmed")


def line_tables() -> None:
    """For each code of some modules: its first line, its table, and each instruction's line."""
    import argparse
    import dis
    codes = []
    for module in (argparse, asyncio.base_events, threading):
        with open(str(module.__file__), encoding="utf-8") as source:
            codes.append(compile(source.read(), "", "exec"))
    while codes:
        code: Any = codes.pop()
        codes += [value for value in code.co_consts if isinstance(value, types.CodeType)]
        if hasattr(code, "co_lines"):
            lines = [line or 0 for begin, end, line in code.co_lines() for _ in range(begin, end, 2)]
        else:
            starts, lines = dict(dis.findlinestarts(code)), []
            for offset in range(0, len(code.co_code), 2):
                lines.append(starts[offset] if offset in starts else lines[-1])
        table = code.co_linetable if hasattr(code, "co_lines") else code.co_lnotab
        print(code.co_firstlineno, "x" + table.hex(), *lines)


globals()[sys.argv[2]]()
