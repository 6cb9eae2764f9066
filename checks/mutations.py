"""Small slips made in an exercise's solution, one at a time."""

import ast
import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

OTHER_OPERATORS = {
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add],
    ast.Div: [ast.Mult],
    ast.FloorDiv: [ast.Mult],
    ast.BitAnd: [ast.BitOr],
    ast.BitOr: [ast.BitAnd],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.GtE],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.LtE],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
}
CONFUSABLE = [
    ("min", "max"),
    ("amin", "amax"),
    ("argmin", "argmax"),
    ("minimum", "maximum"),
    ("any", "all"),
    ("sum", "mean"),
    ("logsumexp", "amax"),
    ("softmax", "log_softmax"),
    ("sigmoid", "tanh"),
    ("tril", "triu"),
    ("zeros", "ones"),
]
OTHER_FUNCTION = dict(CONFUSABLE) | {second: first for first, second in reversed(CONFUSABLE)}


class Mutant(NamedTuple):
    change: str
    """The code that changed, as `before -> after`."""
    line: str
    """The line on which that code begins, without its indentation."""
    column: int
    """Where in that line, counting from 1."""
    code: str


def mutants_of(cell: str) -> Iterator[Mutant]:
    """Every different definition that one slip inside the cell's solution markers gives."""
    lines = cell.split("\n")
    solution = _solution_lines(lines)
    module = ast.parse(cell)
    seen = {ast.unparse(module)}
    for node in _nodes(module):
        if getattr(node, "lineno", None) not in solution:
            continue
        for slip in _slips(node):
            # A deep copy takes whatever its memo holds for an object, in place of copying that object.
            code = ast.unparse(copy.deepcopy(module, memo={id(node): slip}))
            if code not in seen:
                seen.add(code)
                change = f"{_first_line(node)} -> {_first_line(slip)}"
                line = lines[node.lineno - 1]
                indentation = len(line) - len(line.lstrip())
                yield Mutant(change, line.strip(), node.col_offset - indentation + 1, code)


def _solution_lines(lines: list[str]) -> set[int]:
    numbers = set()
    inside = False
    for number, line in enumerate(lines, start=1):
        if line.strip() in ("# BEGIN SOLUTION", "# END SOLUTION"):
            inside = not inside
        elif inside:
            numbers.add(number)
    return numbers


def _nodes(node: ast.AST) -> Iterator[ast.AST]:
    """The node and all below it, except for type annotations and patterns."""
    yield node
    annotations = [getattr(node, field, None) for field in ("annotation", "returns", "pattern")]
    for child in ast.iter_child_nodes(node):
        if child not in annotations:
            yield from _nodes(child)


def _first_line(node: ast.AST) -> str:
    return ast.unparse(node).partition("\n")[0]


def _with(node: ast.AST, **fields: Any) -> ast.AST:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _each_left_out(items: list) -> Iterator[list]:
    for place in range(len(items)):
        yield items[:place] + items[place + 1 :]


def _slips(node: ast.AST) -> Iterator[ast.AST]:
    """What might have been written in the node's place."""
    if isinstance(node, ast.BinOp | ast.BoolOp | ast.AugAssign):
        for operator in OTHER_OPERATORS.get(type(node.op), []):
            yield _with(node, op=operator())
    match node:
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value)):
            yield ast.Constant(value + 1)
            yield ast.Constant(value - 1)
        case ast.Constant(float(value)):
            yield ast.Constant(2 * value if value else 1.0)
        case ast.UnaryOp():
            yield node.operand
        case ast.BinOp():
            yield node.left
            yield node.right
        case ast.BoolOp():
            for values in _each_left_out(node.values):
                yield _with(node, values=values)
        case ast.Compare():
            yield from _comparison_slips(node)
        case ast.IfExp():
            yield node.body
            yield node.orelse
        case ast.If():
            yield _with(node, test=ast.Constant(True))
            yield _with(node, test=ast.Constant(False))
        case ast.Slice():
            yield _with(node, lower=None)
            yield _with(node, upper=None)
            yield _with(node, step=None)
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            unfiltered = [_with(loop, ifs=[]) for loop in node.generators]
            yield _with(node, generators=unfiltered)
        case ast.Call():
            yield from _call_slips(node)
        case ast.Expr(ast.Call() | ast.Yield() | ast.YieldFrom()) | ast.Assign([ast.Subscript()]):
            yield ast.Pass()
        case ast.AugAssign() | ast.Break() | ast.Continue():
            yield ast.Pass()


def _comparison_slips(node: ast.Compare) -> Iterator[ast.AST]:
    for place, operator in enumerate(node.ops):
        for other in OTHER_OPERATORS[type(operator)]:
            operators = list(node.ops)
            operators[place] = other()
            yield _with(node, ops=operators)
    match node:
        case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[ast.Tuple() as choices]):
            for fewer in _each_left_out(choices.elts):
                yield _with(node, comparators=[_with(choices, elts=fewer)])


def _call_slips(node: ast.Call) -> Iterator[ast.AST]:
    for keyword in node.keywords:
        if keyword.arg != "device":  # the tests run on the CPU
            others = [other for other in node.keywords if other is not keyword]
            yield _with(node, keywords=others)
    if len(node.args) == 1 and not isinstance(node.args[0], ast.Starred):
        yield node.args[0]
    if len(node.args) >= 2:
        first, second, *rest = node.args
        yield _with(node, args=[second, first, *rest])
        yield _with(node, args=node.args[:-1])
    match node.func:
        case ast.Name(name) if name in OTHER_FUNCTION:
            yield _with(node, func=_with(node.func, id=OTHER_FUNCTION[name]))
        case ast.Attribute(owner, name):
            yield owner
            if name in OTHER_FUNCTION:
                yield _with(node, func=_with(node.func, attr=OTHER_FUNCTION[name]))
