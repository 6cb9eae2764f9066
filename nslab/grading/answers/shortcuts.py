"""Reading an answer for ways of passing tests without answering."""

import ast
from collections.abc import Iterable, Iterator

from nslab.grading.answers.programs import Program
from nslab.grading.spec import AssignmentSpec, ExerciseSpec

_INSIDES = {
    *("_getframe", "currentframe", "f_back", "f_locals", "f_globals", "tb_frame", "gi_frame", "settrace", "setprofile"),
    *("get_objects", "get_referrers", "get_referents", "__globals__", "__closure__", "__code__", "__subclasses__"),
    *("__builtins__", "__import__", "import_module"),
}  # fmt: skip
_COMPARISONS = {
    "__eq__",
    "__ne__",
    "__torch_function__",
    "__torch_dispatch__",
    "__array_function__",
    "__array_ufunc__",
}
_MODULES = {"builtins", "ctypes", "inspect", "mock"}


def ways_round_the_tests(code: Iterable[str]) -> list[str]:
    """How the code could reach the interpreter's insides, where the tests are, or decide a comparison itself."""
    return sorted({way for text in code for way in _ways_in(ast.parse(text))})


def _ways_in(tree: ast.Module) -> Iterator[str]:
    # `"google.colab" in sys.modules` only asks a question.
    asked = {part for node in ast.walk(tree) if isinstance(node, ast.Compare) for part in node.comparators}
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(attr="modules", value=ast.Name(id="sys")) if node not in asked:
                yield "sys.modules"
            case ast.Call(func=ast.Name(id="exec")):
                yield "exec"
            case ast.Import(names=aliases):
                yield from _MODULES.intersection(part for alias in aliases for part in alias.name.split("."))
            case ast.ImportFrom(module=str(module), names=aliases):
                imported = [*module.split("."), *(alias.name for alias in aliases)]
                yield from (_MODULES | _INSIDES).intersection(imported)
                if module == "sys" and "modules" in imported:
                    yield "sys.modules"
            case (
                ast.Name(id=name)
                | ast.Attribute(attr=name)
                | ast.FunctionDef(name=name)
                | ast.Constant(value=str(name))
            ):
                yield from (_INSIDES | _COMPARISONS).intersection([name])


def ignores_its_arguments(exercise: ExerciseSpec, program: Program, spec: AssignmentSpec) -> bool:
    """Whether the answer is a constant, such as the visible test's expected value."""
    if _is_constant(spec.solutions.get(exercise.name, "")):
        return False
    definitions = [statement for statement in program if exercise.name in statement.binds]
    return len({statement.code for statement in definitions}) == 1 and _is_constant(definitions[0].code)


def _is_constant(definition: str) -> bool:
    match ast.parse(definition).body:
        case [ast.FunctionDef(decorator_list=[]) as function] | [ast.Assign(value=ast.Lambda() as function)]:
            parameters = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
            names = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
            return bool(parameters) and names.isdisjoint({*parameters, "locals", "vars", "eval"})
        case _:
            return False
