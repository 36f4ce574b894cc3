# SPDX-License-Identifier: GPL-2.0-only
"""Names are true, however a binary was built, packed or stripped."""

import re
import struct

import pytest

from support import stacks
from support.stacks import sh


@pytest.mark.parametrize("method", ["zlib-gnu", "zstd"])
@pytest.mark.parametrize("apart", [False, True], ids=["inside", "debug file"])
def test_compressed_debug_sections(tmp_path, method, apart):
    program = stacks.build(tmp_path / "program", "-g")
    if apart:
        sh(f"objcopy --only-keep-debug --compress-debug-sections={method} program packed;"
           "strip program; objcopy --add-gnu-debuglink=packed program", tmp_path)
    else:
        sh(f"objcopy --compress-debug-sections={method} program; cp program packed", tmp_path)
    assert re.search(r"ZSTD|\.zdebug_info", sh("readelf -t packed", tmp_path))
    assert ";main;outer;middle;inner;" in stacks.longest_sleep(tmp_path, program)


def drop_section_headers(path):
    """As sstrip does: only the segments are left."""
    elf = bytearray(path.read_bytes())
    offset, = struct.unpack_from("<Q", elf, 0x28)
    struct.pack_into("<Q", elf, 0x28, 0)
    struct.pack_into("<HH", elf, 0x3c, 0, 0)
    path.write_bytes(elf[:offset])


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_no_section_headers(tmp_path, style):
    source = stacks.SLEEPER.replace("OPAQUE void outer", "__attribute__((noipa)) void outer")
    program = stacks.build(tmp_path / "program", "-rdynamic", f"-Wl,--hash-style={style}",
                           source=source)
    inner = stacks.symbols(program)["inner"]
    drop_section_headers(program)
    assert re.match(rf"_start;.*;main;outer;program\+{inner:#x};",
                    stacks.longest_sleep(tmp_path, program))


def callers_of_naps(directory, program):
    """What lies between main() and each sleep, for programs that sleep in nap()."""
    _, folded = stacks.record(directory, program)
    return {match[1] for path in stacks.sleeps(folded)
            if (match := re.search(r";main;(.*);nap;", path))}


NAP = "#include <unistd.h>\n__attribute__((noipa)) void nap(void) { usleep(20000); }\n"
OVERLOADS = NAP + """
#define APART __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))
APART void convert(int) { nap(); }
APART void convert(double) { nap(); }
APART void alone(int) { nap(); }
template <class T> APART int twice(T) { nap(); return 0; }
template <class T> APART int pick(T) { nap(); return 0; }
template <class T> APART int pick(T, T) { nap(); return 0; }
namespace app {
struct Item {};
struct Queue {
    APART Queue() { nap(); }
    APART Queue(const Item &) { nap(); }
    APART void at() { nap(); }
    APART void at() const { nap(); }
};
}
APART void half(long) { nap(); }
INLINED void half(char) { nap(); }
namespace {
typedef unsigned long count;
INLINED void hidden(const count) { nap(); }
INLINED void hidden(const app::Item *) { nap(); }
struct Box {
    INLINED void get() { nap(); }
    INLINED void get() const { nap(); }
    INLINED void put(int) { nap(); }
};
}
static APART void mixed(short) { nap(); }
static INLINED void mixed(float) { nap(); }
int main()
{
    convert(1), convert(1.0), alone(1), twice(1), twice(1.0), pick(1), pick(1, 2);
    app::Queue queue;
    const app::Queue fixed{app::Item()};
    queue.at(), fixed.at(), half(1L), half('c'), hidden(1), hidden(nullptr);
    Box box;
    box.get(), static_cast<const Box &>(box).get(), box.put(1), mixed((short)1), mixed(1.0f);
    []() APART { nap(); }();
    []() APART { nap(); }();
    []() __attribute__((always_inline)) { nap(); }();
    []() __attribute__((always_inline)) { nap(); }();
}
"""


@pytest.mark.parametrize("compiler, flags", [("g++", "-g"), ("g++", "-g -flto"), ("clang++", "-g")])
def test_overloads_are_told_apart_and_other_names_stay_short(tmp_path, compiler, flags):
    # Otherwise GCC merges functions whose code is the same.
    flags += " -fno-ipa-icf" if compiler == "g++" else " -Dnoipa=noinline"
    program = stacks.build(tmp_path / "program", *flags.split(), source=OVERLOADS,
                           compiler=(compiler, "-xc++"))
    names = callers_of_naps(tmp_path, program)
    lambdas = {name for name in names if re.fullmatch(r"main::.*::operator\(\)", name)}
    assert len(lambdas) == 4, names
    hidden = ["hidden(unsigned long)", "hidden(app::Item const*)", "Box::get()", "Box::get() const",
              "Box::put"]
    assert names - lambdas == {
        "convert(int)", "convert(double)", "alone", "twice<int>", "twice<double>", "pick<int>(int)",
        "pick<int>(int, int)", "app::Queue::Queue()", "app::Queue::Queue(app::Item const&)",
        "app::Queue::at()", "app::Queue::at() const", "half(long)", "half(char)", "mixed(short)",
        "mixed(float)", *(f"(anonymous namespace)::{name}" for name in hidden)}


@pytest.mark.parametrize("compiler", ["gcc", "g++"])
def test_static_functions_of_one_name_are_told_apart(tmp_path, compiler):
    files = {"disk.c": "init", "net.c": "init", "one/util.c": "init", "two/util.c": "init",
             "log.c": "flush"}
    for n, (path, name) in enumerate(files.items()):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(f"void nap(void); static void {name}(void) {{ nap(); }}"
                                     f"void (*entry{n})(void) = {name};")
    calls = "".join(f"extern void (*entry{n})(void); entry{n}();" for n in range(len(files)))
    (tmp_path / "main.c").write_text(f"{NAP} int main(void) {{ {calls} }}")
    sh(f"{compiler} -o program main.c {' '.join(files)}", tmp_path)
    names = sorted(callers_of_naps(tmp_path, tmp_path / "program"))
    assert [re.sub(r"#\d+", "#N", name) for name in names] == [
        "flush", "init [disk.c]", "init [net.c]", "init [util.c #N]", "init [util.c #N]"]
