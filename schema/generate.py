"""Runs flatc, and gives the lists of numbers in its C++ the allocator of support/memory.hpp.

flatc can name an allocator only for lists of tables. Usage: generate.py FLATC FOLDER SCHEMA...
"""

import re
import subprocess
import sys
from pathlib import Path

FLAGS = "--cpp --cpp-std c++17 --gen-object-api --gen-compare --scoped-enums --reflect-types"
LIST_OF_NUMBERS = re.compile(
    r"std::vector(?=<(?:int64_t|uint8_t|double|tfc::WindowAxis|tfc::schema::StoredTap)>)"
)


def main(flatc: str, folder: str, *schemas: str) -> None:
    subprocess.run([flatc, *FLAGS.split(), "-o", folder, *schemas], check=True)
    for schema in schemas:
        header = Path(folder, f"{Path(schema).stem}_generated.h")
        header.write_text(LIST_OF_NUMBERS.sub("tfc::Vector", header.read_text()))


if __name__ == "__main__":
    main(*sys.argv[1:])
