"""Go through a built website in a browser, at a phone's width.

    nslab site site && python checks/website.py site

On each page: every formula is set, every picture loads, every stepper steps, nothing is wider than the screen,
and every link within the site leads somewhere. No page has a solution, hidden test or rubric of an assignment.
"""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from environments import ROOT, require
from playwright.sync_api import Page, sync_playwright

from nslab.course.folder import Course
from nslab.course.source.cells import Malformed, SourceCell, read_cells
from nslab.course.source.leaks import refuse_copies
from nslab.files import read_text

WIDTH = 360

LOOK = """async () => {
  await window.MathJax?.startup?.promise;
  const all = (selector) => [...document.querySelectorAll(selector)];
  const pictures = all("article img").filter((picture) => !picture.src.startsWith("http"));
  await Promise.allSettled(pictures.map((picture) => picture.decode()));
  const stuck = all(".nslab-stepper").filter((stepper) => {
    const shown = () => stepper.querySelector("img:not([hidden])"), first = shown();
    stepper.querySelectorAll("button")[1].click();
    return shown() === first;
  });
  const prose = all("article p, article td").filter((p) => !p.closest(".cell, dl"));
  const words = prose.flatMap((p) => [...p.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE));
  return {
    faults: {
      "a formula is not set": all(".math").filter((m) => !m.querySelector("mjx-container")).map((m) => m.textContent),
      "a formula is wrong": all("mjx-merror, mjx-mtext[style*=red]").map((m) => m.closest(".math").textContent),
      "a dollar sign is left": words.map((node) => node.data).filter((text) => text.includes("$")),
      "a picture is missing": pictures.filter((picture) => !picture.naturalWidth).map((picture) => picture.alt),
      "a stepper is stuck": stuck.map((stepper) => stepper.textContent),
    },
    counts: [all(".math").length, pictures.length, all(".nslab-stepper").length],
    links: all("a[href]").map((link) => link.href),
    width: document.documentElement.scrollWidth,
    text: document.querySelector("article")?.textContent ?? "",
  };
}"""


def main(site: Path) -> None:
    pages, totals, faults = sorted(site.glob("[!_]*/**/*.html")) + [site / "index.html"], [0, 0, 0], []
    with sync_playwright() as playwright:
        chromium = os.environ.get("NSLAB_BROWSER") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": WIDTH, "height": 740}, offline=True)
        for path in pages:
            faults += [f"{path.relative_to(site)}: {fault}" for fault in _faults(page, path, totals)]
    print(*faults, sep="\n")
    formulas, pictures, steppers = totals
    require(not faults, f"{len(pages)} pages, {formulas} formulas, {pictures} pictures, {steppers} steppers")


def _faults(page: Page, path: Path, totals: list[int]) -> Iterator[str]:
    page.goto(path.as_uri(), timeout=300_000)
    seen = page.evaluate(LOOK)
    totals[:] = map(sum, zip(totals, seen["counts"]))
    yield from (f"{fault}: {case[:90]!r}" for fault, cases in seen["faults"].items() for case in cases)
    if seen["width"] > WIDTH:
        yield f"it is {seen['width']} pixels wide"
    for link in map(urlsplit, set(seen["links"])):
        if link.scheme == "file" and not Path(unquote(link.path)).exists():
            yield f"a link leads nowhere: {link.path}"
    if source := Course.at(ROOT).assignments().get(path.stem):
        try:
            refuse_copies([*read_cells(read_text(source)), SourceCell("prose", seen["text"], 0)])
        except Malformed as leak:
            yield leak.cause


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
