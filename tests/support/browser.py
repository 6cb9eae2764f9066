"""The browser that tests drive."""

import os
import shutil

import pytest

BROWSER = (
    os.environ.get("NSLAB_BROWSER")
    or shutil.which("chromium")
    or shutil.which("google-chrome")
    or shutil.which("chromium-browser")
)
needs_browser = pytest.mark.skipif(not BROWSER, reason="no Chromium on PATH, and NSLAB_BROWSER is not set")
