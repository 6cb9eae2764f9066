"""Where student code runs: a namespace that behaves like a notebook's, beside the instructor's own."""

import ast
import codeop
import io
import json
import linecache
import os
import sys
import warnings
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, BinaryIO

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from nslab.grading.answers.statements import statements_of
from nslab.grading.scoring.spec import Paper
from nslab.lab.assignment import Assignment, judge_hidden
from nslab.lab.judging import judge

_LONGEST_TEXT = 1500


class _Shell(InteractiveShell):
    """Magics and `display` work. Shell commands do nothing, so `!pip install` cannot touch the machine."""

    def system(self, *_: Any, **__: Any) -> None:
        pass

    def getoutput(self, *_: Any, **__: Any) -> list[str]:
        return []

    def enable_gui(self, gui: object = None) -> None:
        pass

    def enable_matplotlib(self, gui: object = None) -> tuple[None, str]:
        return None, "agg"


class _Printed(io.StringIO):
    """Keeps the beginning of what is written to it."""

    def __init__(self, room: int) -> None:
        super().__init__()
        self.room = room

    def write(self, text: str) -> int:
        if self.room > 0:
            self.room -= super().write(text[: self.room])
            if self.room <= 0:
                super().write("\n[the rest was dropped]")
        return len(text)


class Session:
    """The given code and the tests are run once, here, in a namespace that students' code does not share."""

    def __init__(self, paper: Paper) -> None:
        warnings.simplefilter("ignore")
        Assignment.runs_tests = False
        self.paper, self.shell = paper, _Shell.instance(config=Config(HistoryManager={"enabled": False}))
        self._bare = dict(self.shell.user_ns)
        self.prepare()

    def prepare(self) -> None:
        self._trusted: dict[str, Any] = {"__name__": "__main__"}
        self._bindings: dict[str, dict[str, Any]] = {}
        for code in self.paper.given:
            exec("DATA = 'builtin'" if code == "DATA = 'auto'" else code, self._trusted)
            bound = statements_of(code)[0].binds & self._trusted.keys()
            self._bindings[code] = {name: self._trusted[name] for name in bound}
        self.shell.user_ns.clear()
        self.shell.user_ns.update(self._trusted | self._bare)
        for cell in self.paper.hidden:
            exec(cell, self._trusted)

    def serve(self, requests: BinaryIO, replies: BinaryIO) -> bool:
        """Do one job, with a line of JSON for each statement and each test. False if there are no more jobs."""
        line, own_process = requests.readline(), os.getpid()
        for reply in self._steps(**json.loads(line)) if line else ():
            if os.getpid() != own_process:  # the student's code forked
                os._exit(0)
            replies.write(json.dumps(reply).encode() + b"\n")
            replies.flush()
        return bool(line)

    def _steps(
        self, statements: list[str], name: str, tests: list[tuple[str, bool]]
    ) -> Iterator[dict[str, Any]]:
        sys.path.append("")  # for a module that the notebook writes for itself
        namespace, compiler = self.shell.user_ns, codeop.Compile()  # it remembers `from __future__`
        for number, code in enumerate(statements):
            self._capture()
            yield {"error": self._run(code, f"<statement {number}>", compiler)}
        for function, hidden in tests:
            printed, test = self._capture(), self._trusted[function]
            if name not in namespace:
                yield {"undefined": True}
            elif hidden:
                yield asdict(judge_hidden(test, namespace[name], self.paper.seed, namespace))
            else:
                verdict = judge(test, namespace[name], apart=namespace)
                yield asdict(verdict) | {"printed": "" if printed.closed else printed.getvalue()}

    def _capture(self) -> _Printed:
        sys.stdout = sys.stderr = printed = _Printed(self.paper.limits.printed)
        return printed

    def _run(self, code: str, filename: str, compiler: codeop.Compile) -> str:
        """Run one statement, and return its error, if any. As in a notebook, what comes next still runs."""
        if code in self._bindings:
            self.shell.user_ns.update(self._bindings[code])
            return ""
        linecache.cache[filename] = (len(code), None, code.splitlines(keepends=True), filename)
        try:
            exec(compiler(ast.parse(code), filename, "exec"), self.shell.user_ns)  # type: ignore[arg-type]
        except BaseException as error:
            return f"{type(error).__name__}: {error}"[:_LONGEST_TEXT]
        return ""
