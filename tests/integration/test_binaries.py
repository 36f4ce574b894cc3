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
