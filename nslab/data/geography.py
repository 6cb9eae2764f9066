"""An invented country in the geobase's format, and questions about it in GeoQuery's."""

import random
from itertools import product

from nslab.data.corpus import Tokens
from nslab.errors import InputError
from nslab.symbolic import Compound, Geobase, Term, format_term, parse_term
from nslab.symbolic.logic.terms import LIST

MAX_QUESTIONS = 1_000

_ROWS, _COLUMNS = 3, 4
_ONSETS, _CODAS = "bel cor dun fal gar hal kel lor mar nor tam vel", "a by den ford ia ley mont ton via wick"

# In a form, {x} is the variable that the phrase describes, {y} is another, and {state} describes {y}.
_STATES = [
    ("the largest state", "largest({x},state({x}))"),
    ("the smallest state", "smallest({x},state({x}))"),
    ("the most populous state", "largest({y},(state({x}),population({x},{y})))"),
    ("the state with the most rivers", "most({x},{y},(state({x}),loc({y},{x}),river({y})))"),
    ("the states that border {state}", "state({x}),next_to({x},{y}),{state}"),
    ("the states next to {state}", "state({x}),next_to({x},{y}),{state}"),
]
_QUESTIONS = [
    ("what is the capital of {state}", "(capital(A),loc(A,B),{state})"),
    ("what is the population of {state}", "(population(B,A),{state})"),
    ("how many people live in {state}", "(population(B,A),{state})"),
    ("what is the area of {state}", "(area(B,A),{state})"),
    ("which states border {state}", "(state(A),next_to(A,B),{state})"),
    ("what rivers run through {state}", "(river(A),traverse(A,B),{state})"),
    ("which rivers do not run through {state}", "(river(A),\\+ (traverse(A,B),{state}))"),
    ("what are the major cities in {state}", "(major(A),city(A),loc(A,B),{state})"),
    ("what lakes are in {state}", "(lake(A),loc(A,B),{state})"),
    ("what is the largest city in {state}", "largest(A,(city(A),loc(A,B),{state}))"),
    ("what is the longest river in {state}", "longest(A,(river(A),loc(A,B),{state}))"),
    ("what is the highest point in {state}", "highest(A,(place(A),loc(A,B),{state}))"),
    ("how many cities are in {state}", "count(Z,(city(Z),loc(Z,B),{state}),A)"),
    ("how many states border {state}", "count(Z,(state(Z),next_to(Z,B),{state}),A)"),
    ("how long is the {river}", "(len(B,A),const(B,riverid({river})))"),
    ("which states does the {river} cross", "(state(A),const(B,riverid({river})),traverse(B,A))"),
    ("how many people live in {city}", "(population(B,A),const(B,cityid({city},_)))"),
    ("which state is {city} in", "(state(A),const(B,cityid({city},_)),loc(B,A))"),
]


def sample_geobase(seed: int = 0) -> Geobase:
    """Twelve states on a grid and one island, with cities, rivers, lakes and mountains."""
    draw = random.Random(seed)
    stock = ["".join(parts) for parts in product(_ONSETS.split(), _CODAS.split())]
    names = iter(draw.sample(stock, len(stock)))
    cells = [*product(range(_ROWS), range(_COLUMNS)), (-2, -2)]
    states = {cell: next(names) for cell in cells}
    near = {(r, c): [(y, x) for y, x in cells if abs(y - r) + abs(x - c) == 1] for r, c in cells}
    facts, people, land = [], 0, 0
    for number, (cell, state) in enumerate(states.items(), start=1):
        code, cities = f"s{number}", [next(names) for _ in range(draw.randint(2, 4))]
        population, area = draw.randrange(2_000_000, 9_000_000), draw.randrange(5_000, 200_000)
        people, land, peak, height = people + population, land + area, next(names), draw.randrange(400, 5_000)
        facts.append(_fact("state", state, code, cities[0], population, area, number, *(cities * 2)[:4]))
        facts += [_fact("city", state, code, city, draw.randrange(40_000, 400_000)) for city in cities]
        facts.append(_fact("border", state, code, [states[other] for other in near[cell]]))
        facts.append(
            _fact("highlow", state, code, f"mount {peak}", height, f"{state} flats", draw.randrange(300))
        )
        facts.append(_fact("mountain", state, code, peak, height))
    for kind in ["river"] * 10 + ["lake"] * 5:
        course = [draw.choice(cells[:-1])]
        for _ in range(draw.randint(1, 4) if kind == "river" else 1):
            course.append(draw.choice(near[course[-1]]))
        facts.append(_fact(kind, next(names), draw.randrange(300, 2_000), [states[cell] for cell in course]))
    return Geobase([_fact("country", "erewhon", people, land), *facts])


def sample_questions(geobase: Geobase, count: int, seed: int = 0) -> list[tuple[Tokens, Term]]:
    """Up to `count` distinct (words, logical form) pairs about a geobase's states, cities and rivers."""
    if not 0 <= count <= MAX_QUESTIONS:
        raise InputError(f"count must be from 0 to {MAX_QUESTIONS}; got {count}")
    draw, questions = random.Random(seed), dict[Tokens, Term]()
    names = {
        kind: [str(fact.args[column]) for fact in geobase.facts if fact.functor == kind]
        for kind, column in [("state", 0), ("city", 2), ("river", 0)]
    }
    if not all(names.values()):
        raise InputError("questions need a geobase with at least one state, one city and one river")
    for _ in range(20 * count):
        if len(questions) == count:
            break
        words, form = draw.choice(_QUESTIONS)
        phrase, goal = _state(draw, names["state"], "B", depth=2)
        chosen = {kind: draw.choice(names[kind]) for kind in ("city", "river")}
        sentence = (*words.format(state=phrase, **chosen).split(), "?")
        if sentence not in questions:
            form = form.format(state=goal, **{kind: format_term(name) for kind, name in chosen.items()})
            questions[sentence] = parse_term(f"answer(A,{form})")
    return draw.sample(list(questions.items()), len(questions))


def _state(draw: random.Random, states: list[str], x: str, depth: int) -> tuple[str, str]:
    """A phrase for one state or several, and the goals that it puts on the variable `x`."""
    if not depth or draw.random() < 0.6:
        name = draw.choice(states)
        return name, f"const({x},stateid({format_term(name)}))"
    (words, form), y = draw.choice(_STATES), chr(ord(x) + 1)
    phrase, goal = _state(draw, states, y, depth - 1)
    return words.format(state=phrase), form.format(x=x, y=y, state=goal)


def _fact(kind: str, *values: str | int | list[str]) -> Compound:
    return Compound(kind, [Compound(LIST, value) if isinstance(value, list) else value for value in values])
