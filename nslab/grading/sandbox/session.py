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
from nslab.grading.sandbox.protocol import MAX_REPLY_TEXT, json_line
from nslab.grading.spec import AssignmentSpec
from nslab.lab.assignment import Assignment, judge_hidden
from nslab.lab.judging import judge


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


class _BoundedOutput(io.StringIO):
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

    def __init__(self, spec: AssignmentSpec) -> None:
        warnings.simplefilter("ignore")
        Assignment.runs_tests = False
        self.spec = spec
        self.shell = _Shell.instance(config=Config(HistoryManager={"enabled": False}))
        self._shells_own_names = dict(self.shell.user_ns)
        self.reset()

    def reset(self) -> None:
        """Run the given code, start the student's namespace as a copy of what it made, and define the tests."""
        self._trusted: dict[str, Any] = {"__name__": "__main__"}
        self._given_bindings: dict[str, dict[str, Any]] = {}  # what each given statement binds
        for code in self.spec.given:
            offline_code = "DATA = 'builtin'" if code == "DATA = 'auto'" else code
            exec(offline_code, self._trusted)
            bound = statements_of(code)[0].binds & self._trusted.keys()
            self._given_bindings[code] = {name: self._trusted[name] for name in bound}
        self.shell.user_ns.clear()
        self.shell.user_ns.update(self._trusted | self._shells_own_names)
        for cell in self.spec.hidden_cells:
            exec(cell, self._trusted)

    def serve(self, requests: BinaryIO, replies: BinaryIO) -> bool:
        """Do one job, with a line of JSON for each statement and each test. False if there are no more jobs."""
        request = requests.readline()
        if not request:
            return False
        own_process = os.getpid()
        for reply in self._replies(**json.loads(request)):
            if os.getpid() != own_process:  # the student's code forked
                os._exit(0)
            replies.write(json_line(reply))
            replies.flush()
        return True

    def _replies(
        self, statements: list[str], name: str, tests: list[tuple[str, bool]]
    ) -> Iterator[dict[str, Any]]:
        sys.path.append("")  # for a module that the notebook writes for itself
        compiler = codeop.Compile()  # it remembers `from __future__`
        for number, code in enumerate(statements):
            yield {"error": self._run_statement(code, f"<statement {number}>", compiler)}
        for function, hidden in tests:
            yield self._run_test(function, hidden, name)

    def _run_statement(self, code: str, filename: str, compiler: codeop.Compile) -> str:
        """Its error, if any. As in a notebook, what comes next still runs."""
        self._capture_output()
        if code in self._given_bindings:
            self.shell.user_ns.update(self._given_bindings[code])
            return ""
        linecache.cache[filename] = (len(code), None, code.splitlines(keepends=True), filename)
        try:
            compiled = compiler(ast.parse(code), filename, "exec")  # type: ignore[arg-type]
            exec(compiled, self.shell.user_ns)
        except BaseException as error:
            return f"{type(error).__name__}: {error}"[:MAX_REPLY_TEXT]
        return ""

    def _run_test(self, function: str, hidden: bool, name: str) -> dict[str, Any]:
        """What a hidden test prints is not passed on, since it could give the test away."""
        output = self._capture_output()
        test = self._trusted[function]
        namespace = self.shell.user_ns
        if name not in namespace:
            return {"undefined": True}
        if hidden:
            return asdict(judge_hidden(test, namespace[name], self.spec.seed, namespace))
        verdict = judge(test, namespace[name], apart=namespace)
        printed = "" if output.closed else output.getvalue()
        return asdict(verdict) | {"printed": printed}

    def _capture_output(self) -> _BoundedOutput:
        output = _BoundedOutput(self.spec.limits.printed_characters)
        sys.stdout = output
        sys.stderr = output
        return output
