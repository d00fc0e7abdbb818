import os
import subprocess
import sys

KERNELS = """
import sys
import numpy as np
from findling.shared.jit import kernel

@kernel
def energy(values, power=2):
    return (values**power).sum() + np.argmax(values)

@kernel
def of_rows(rows):
    return energy(rows[0]) + energy(rows[1], power=3)

rows = np.random.default_rng(0).random((2, 1001), np.float32)
expected = sum((row.astype(float) ** n).sum() + row.argmax() for row, n in zip(rows, (2, 3)))
for call in (lambda: energy(rows[0]), lambda: of_rows(rows))[:: int(sys.argv[1])]:
    call()
assert abs(of_rows(rows) - expected) < 0.01
print(float(of_rows(rows)).hex(), float(energy(rows[0])).hex(), "numba.np.arraymath" in sys.modules)
"""


def test_a_later_process_rounds_alike_in_any_order_and_loads_no_compiler(tmp_path):
    (script := tmp_path / "kernels.py").write_text(KERNELS)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    first, later = (
        subprocess.check_output([sys.executable, script, order], env=environment, text=True).split()
        for order in ("1", "-1")
    )
    assert first[:2] == later[:2]
    assert (first[2], later[2]) == ("True", "False")
