"""The two shell scripts in a Gradescope autograder."""

import sys

from nslab.library import software

_FIND_SOURCE = """\
# Gradescope unpacks the zip into /autograder/source, and may run a copy of this script from elsewhere.
here=$(cd "$(dirname "$0")" && pwd)
for source in "$here" "$here/source" /autograder/source; do
  if [ -f "$source/spec.json" ]; then break; fi
done
cd "$source"
"""

_SETUP = f"""\
#!/usr/bin/env bash
# Gradescope runs this once, to build its image.
set -euo pipefail
{_FIND_SOURCE}
if ! python3 -c 'import ensurepip'; then
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install -y python3 python3-venv
fi

# Ubuntu 22.04 has Python 3.10, and as its 3.11 a release candidate, on which torch.optim crashes.
# So unless the system has the Python that the course was released with, uv fetches it.
if python3 -c 'import sys; v = sys.version_info; sys.exit(("%d.%d" % v[:2], v[3]) != ("@PYTHON@", "final"))'; then
  python3 -m venv venv
else
  python3 -m venv tools
  tools/bin/python -m pip install --no-cache-dir 'uv>=0.7'
  UV_PYTHON_INSTALL_DIR="$PWD/python" tools/bin/uv venv --managed-python --python @PYTHON@ --seed venv
fi
venv/bin/python -m pip install --no-cache-dir ./nslab-*.whl psutil 'torch==@TORCH@'

# If this Python cannot grade or train, the build fails now, and no student's answer does later.
venv/bin/python -P -c '
import nslab.grading.platforms.gradescope, torch
torch.optim.Adam([torch.zeros(1, requires_grad=True)]).step()
'
"""

RUN = f"""\
#!/usr/bin/env bash
# Gradescope runs this on each submission.
set -euo pipefail
{_FIND_SOURCE}
cd ..
mkdir -p results
# Whatever becomes of the grader, there is a valid result.
cp source/broke-off.json results/results.json
if ! source/venv/bin/python -P -m nslab.grading.platforms.gradescope source submission results/results.json; then
  cp source/broke-off.json results/results.json
fi
"""


def setup() -> str:
    """It installs the versions of Python and torch that are running."""
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return _SETUP.replace("@PYTHON@", python).replace("@TORCH@", software()["torch"])
