"""Which sources clang-tidy compiles alone, because they seem to lack a header."""

import pytest

from scripts.includes import Includes

HEADERS = {
    "a.hpp": "struct Graph {};\nstd::vector<int> sorted(Graph graph);\nconstexpr int kMost = 1;",
    "b.hpp": '#include "a.hpp"',
    "c.hpp": "struct Graph;",
}


def is_suspect(text, own_header=""):
    sources = {"x.cpp": text, "x.hpp": own_header, "neighbour.cpp": '#include "a.hpp"'}
    return Includes(HEADERS | sources).suspects(["neighbour.cpp", "x.cpp"]) == ["x.cpp"]


@pytest.mark.parametrize("use", ["  Graph graph;", "  return sorted({});", "  return tfc::kMost;"])
def test_a_name_needs_the_header_that_declares_it(use):
    assert is_suspect(use)
    assert is_suspect(f'#include "c.hpp"\n{use}')
    assert is_suspect('#include "x.hpp"', own_header=use)
    assert not is_suspect(f'#include "b.hpp"\n{use}')


def test_comments_strings_and_members_need_no_header():
    assert not is_suspect('// Graph\n  list.sorted("kMost");')
