"""The linter notices each way of going against the table of folders."""

import pytest

from scripts.dev.architecture import faults_of

TABLE = """
| Folder | Its job | May include |
|---|---|---|
| `base/` | Has no `top/` | |
| `jit/` | | `base/`; privately `jit/x86/` |
| `jit/x86/` | | `base/`; privately `<xbyak/*>` |
| `top/` | | `jit/` |

"""
SOURCES = {
    "base/a.hpp": "// What all share.\n#include <vector>",
    "jit/b.hpp": '// Makes the code.\n#include "jit/x86/c.hpp"',
    "jit/x86/c.hpp": "/* The leaf for x86. */\n#include <xbyak/xbyak.h>",
    "top/one/d.hpp": '// Uses the others.\n#include "base/a.hpp"\n#include "top/two/e.hpp"',
    "top/two/e.hpp": '// Uses the JIT.\n#include "jit/b.hpp"',
}


def test_sources_that_keep_to_the_table_pass():
    assert list(faults_of(TABLE, SOURCES)) == []


@pytest.mark.parametrize(
    ("path", "text", "words"),
    [
        ("base/f.cpp", '#include "jit/b.hpp"', "base/ may not include jit/b.hpp"),
        ("base/f.cpp", '#include "../jit/b.hpp"', "base/ may not include"),
        ("base/f.cpp", "#  include <jit/b.hpp>", "base/ may not include"),
        ("top/f.cpp", '#include "jit/x86/c.hpp"', "top/ may not include jit/x86/c.hpp"),
        ("jit/f.cpp", "#include <xbyak/xbyak.h>", "jit/ may not include <xbyak/xbyak.h>"),
        ("top/two/f.cpp", '#include "top/one/d.hpp"', "these folders include each other"),
        ("attic/f.cpp", "", "no row"),
        ("jit/arm64/f.cpp", "", "no row"),
        ("base/f.hpp", "#pragma once\n// Says it too late.", "what the header is for"),
        ("base/f.h", "// f.h", "what the header is for"),
    ],
)
def test_a_source_that_goes_against_the_table_is_a_fault(path, text, words):
    (fault,) = faults_of(TABLE, SOURCES | {path: text})
    assert words in fault


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("`top/` | |\n", "`top/` | `top/` |\n", "these rows include each other"),
        ("`top/` | |\n", "`top/` | `attic/` |\n", "attic/, which has no row"),
        ("| `jit/` |\n", "| `jit/` |\n| `attic/` | | |\n", "attic/, which is not there"),
    ],
)
def test_a_wrong_table_is_a_fault(old, new, words):
    (fault,) = faults_of(TABLE.replace(old, new), SOURCES)
    assert words in fault
