import io
import subprocess
import sys
import zipfile

import pytest
import xlsxwriter

from frugalfit.tables.table import read_table

PROGRAM = """
import resource, sys
import numpy as np, pandas as pd
from frugalfit import InputError, Study
from frugalfit.tables.table import read_table

# Arrow reserves address space on first use, so the cap is set above that.
read_table(b"a,b\\n1,2")
in_use = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (in_use + 500_000_000,) * 2)
rows = np.arange(150_000)
frame = pd.DataFrame({"y": rows % 2, "a": rows % 1_500, "b": rows % 2_500})
wide = pd.DataFrame(np.zeros((2, 2_002)))
for attempt in [
    lambda: Study(frame, outcome="y", categorical=["a"]),
    lambda: Study(frame, outcome="y", categorical=["b"]),
    lambda: Study(frame, outcome="y", categorical=["a", "b"], interactions=[("a", "b")]),
    lambda: Study(wide, outcome="0"),
    lambda: read_table(bytes(201 * 2**20), "big.csv"),
    lambda: read_table(b"a," * 30_000, "wide.csv"),
    lambda: read_table(sys.argv[1]),
    lambda: read_table(sys.argv[2]),
]:
    try:
        attempt()
    except InputError as error:
        print(error)
"""
EXPECTED = [
    "limit is 200,000,000 cells",
    "'b' alone makes 2,499",
    "'a * b' alone makes 3,746,001",
    "2,001 model columns, and the limit is 2,000",
    "big.csv is 201.0 MB, and the limit is 200 MB",
    "limit is 20,000",
    "column XFD and row 1,048,576",
    "packed.xlsx, once unpacked, is 201.0 MB",
]


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_oversized_input_is_refused_under_a_memory_cap(tmp_path):
    far, packed = tmp_path / "far.xlsx", tmp_path / "packed.xlsx"
    with xlsxwriter.Workbook(far) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "y")
        sheet.write("XFD1048576", 1)
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/workbook.xml", bytes(201 * 2**20))
    command = [sys.executable, "-c", PROGRAM, far, packed]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    for expected, message in zip(EXPECTED, done.stdout.splitlines(), strict=True):
        assert expected in message


def test_formatting_far_from_the_data_is_harmless():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["y", 0, 1])
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))
    assert read_table(file.getvalue(), "t.xlsx").numbers("y").tolist() == [0, 1]
