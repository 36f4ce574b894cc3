# SPDX-License-Identifier: GPL-2.0-only
"""Mappings as BPF's own hook reports them, and code on huge pages."""

from support import guest, live, stacks, tool

ON_HUGE_PAGES = """
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#define HUGE (2 << 20)
#define OWN_PAGE __attribute__((noipa, aligned(HUGE), section(".text.apart")))
__attribute__((noipa)) void in_query(void) { getchar(); }
OWN_PAGE void run_query(void (*callee)(void)) { callee(); }
OWN_PAGE void next_page(void) {}
int main(void)
{
    static char copy[HUGE];

    memcpy(copy, run_query, HUGE);
    if (mmap(run_query, HUGE, PROT_READ | PROT_WRITE | PROT_EXEC,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_HUGETLB, -1, 0) == MAP_FAILED)
        return 1;
    memcpy(run_query, copy, HUGE);
    dprintf(1, "moved\\n");
    run_query(in_query);
    return 0;
}
"""

SCRIPT = """
wait_for() {
    until parprof export -i "$1" --format folded --metric thread 2>/dev/null | grep -q "$2"; do
        kill -0 $recorder
        sleep 0.5
    done
}
mkfifo go paused
exec 3<>go 4<>paused

parprof record -o out/lost -- remapper load:./first.so pause storm:5000 load:./later.so pause \\
    repeat:later <go >paused &
recorder=$!
read _ <&4; kill -STOP $recorder; echo >&3
read _ <&4; kill -CONT $recorder
echo >&3; wait_for out/lost 'later;in_library'
echo >&3; wait

echo 2 >/proc/sys/vm/nr_hugepages
huge <go >paused &
read _ <&4
parprof record -o out/attached -p $! &
recorder=$!
wait_for out/attached in_query
echo >&3; wait
"""


def test_lost_mappings_and_huge_pages(tmp_path):
    libraries = [stacks.build(tmp_path / f"{name}.so", "-shared", "-fPIC",
                              source=f"void {name}(void (*f)(void)) {{ f(); }}")
                 for name in ("first", "later")]
    huge = stacks.build(tmp_path / "huge", "-no-pie", source=ON_HUGE_PAGES)
    result = guest.run(SCRIPT, workloads=["remapper"], add=[huge], data=libraries,
                       no_module=True, timeout=600)
    lost = result.save("lost", tmp_path)
    assert tool.report(lost)["lost"] > 0
    assert set(live.callers(lost, "in_library")) - {"[unknown]"} == {"later"}
    assert set(live.callers(result.save("attached", tmp_path), "in_query")) == {"run_query"}
