"""The real JupyterLab, started by `nslab lab`."""

import json
import os
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import nbformat
from browsing import serving
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import BROWSER


@contextmanager
def nslab_lab(folder):
    """Yields the process and the address that it printed. The user's own settings try to open it up."""
    careless = json.dumps({"ServerApp": {"token": "", "ip": "0.0.0.0"}, "IdentityProvider": {"token": ""}})
    for name in ("jupyter_config", "jupyter_server_config", "jupyter_lab_config"):
        (folder / f"{name}.json").write_text(careless)
    environment = os.environ | {
        "JUPYTER_CONFIG_DIR": str(folder),
        "JUPYTER_DATA_DIR": str(folder / "data"),
    }
    command = [sys.executable, "-m", "nslab", "lab", folder / "work"]
    with serving(command, folder / "log", environment) as running_server:
        yield running_server.process, running_server.address


@contextmanager
def running(code, folder, height=720):
    """The page of a notebook with this one cell, after Run All."""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    expect.set_options(timeout=120_000)
    with nslab_lab(folder) as (_, address), sync_playwright() as playwright:
        nbformat.write(notebook, folder / "work" / "cell.ipynb")
        browser = playwright.chromium.launch(executable_path=BROWSER)
        page = browser.new_page(viewport={"width": 1280, "height": height})
        page.set_default_timeout(120_000)
        page.goto(urlsplit(address)._replace(path="/lab/tree/cell.ipynb").geturl())
        expect(page.get_by_text("| Idle")).to_be_visible()
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.get_by_text("Run All Cells", exact=True).click()
        yield page
