"""The browser that tests drive."""

import pytest
from browsing import BROWSER

needs_browser = pytest.mark.skipif(not BROWSER, reason="no Chromium on PATH, and NSLAB_BROWSER is not set")
