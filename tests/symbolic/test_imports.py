"""The symbolic engines load no torch."""

import subprocess
import sys


def test_the_engines_and_their_data_load_no_torch():
    modules = "nslab.symbolic, nslab.symbolic.flashfill, nslab.data.geoquery, nslab.data.clutrr"
    script = f"import sys, {modules}; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
