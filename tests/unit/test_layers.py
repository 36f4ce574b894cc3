# SPDX-License-Identifier: GPL-2.0-only
"""scripts/lint-layers, on made-up trees."""

import subprocess

import pytest

from support import tool


@pytest.mark.parametrize("files, finding", [
    ({"model/a.c": "file/b.h", "file/b.h": ""}, ""),
    ({"model/a.c": "view/b.h", "view/b.h": ""}, "user/model/a.c:1: user/model may not use view"),
    ({"model/a.c": "../view/b.h", "view/b.h": ""}, "user/model may not use view"),
    ({"new/a.c": "base/b.h", "base/b.h": ""}, "user/new: give it a place"),
    ({"file/a.c": "file/b.h", "file/b.h": "file/a.h", "file/a.h": ""},
     "a circle of includes: user/file/a -> user/file/b -> user/file/a"),
    ({"view/x/a.c": "view/y/b.h", "view/y/c.c": "view/x/d.h", "view/y/b.h": "", "view/x/d.h": ""},
     "a circle of includes: user/view/x -> user/view/y -> user/view/x"),
])
def test_includes_run_one_way(files, finding, tmp_path):
    for name, included in files.items():
        path = tmp_path / "user" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(included and f'#include "{included}"\n')
    done = subprocess.run([tool.ROOT / "scripts/lint-layers", tmp_path], capture_output=True,
                          text=True)
    assert done.returncode == bool(finding) and finding in done.stderr
