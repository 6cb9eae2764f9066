"""An invented country in the geobase's format, and questions about it in GeoQuery's."""

import random
from collections.abc import Iterator
from itertools import product

from nslab.data.corpus import Tokens
from nslab.errors import InputError
from nslab.symbolic import Compound, Geobase, Term, format_term, parse_term
from nslab.symbolic.logic.terms import LIST

MAX_QUESTIONS = 1_000

Cell = tuple[int, int]

_MAINLAND = list(product(range(3), range(4)))
_ISLAND = (-2, -2)
_NAME_STARTS = "bel cor dun fal gar hal kel lor mar nor tam vel"
_NAME_ENDS = "a by den ford ia ley mont ton via wick"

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
    rng = random.Random(seed)
    all_names = [start + end for start, end in product(_NAME_STARTS.split(), _NAME_ENDS.split())]
    names = iter(rng.sample(all_names, len(all_names)))
    states = {cell: next(names) for cell in [*_MAINLAND, _ISLAND]}
    facts = []
    total_population = 0
    total_area = 0
    for number, (cell, state) in enumerate(states.items(), start=1):
        code = f"s{number}"
        cities = [next(names) for _ in range(rng.randint(2, 4))]
        population = rng.randrange(2_000_000, 9_000_000)
        area = rng.randrange(5_000, 200_000)
        peak = next(names)
        height = rng.randrange(400, 5_000)
        four_cities = (cities * 2)[:4]
        facts.append(_fact("state", state, code, cities[0], population, area, number, *four_cities))
        facts += [_fact("city", state, code, city, rng.randrange(40_000, 400_000)) for city in cities]
        facts.append(_fact("border", state, code, [states[other] for other in _neighbours(cell)]))
        lowest = rng.randrange(300)
        facts.append(_fact("highlow", state, code, f"mount {peak}", height, f"{state} flats", lowest))
        facts.append(_fact("mountain", state, code, peak, height))
        total_population += population
        total_area += area
    facts += _rivers_and_lakes(rng, names, states)
    return Geobase([_fact("country", "erewhon", total_population, total_area), *facts])


def _rivers_and_lakes(rng: random.Random, names: Iterator[str], states: dict[Cell, str]) -> list[Compound]:
    facts = []
    for kind in ["river"] * 10 + ["lake"] * 5:
        course = [rng.choice(_MAINLAND)]
        borders_crossed = rng.randint(1, 4) if kind == "river" else 1
        for _ in range(borders_crossed):
            course.append(rng.choice(_neighbours(course[-1])))
        size = rng.randrange(300, 2_000)
        facts.append(_fact(kind, next(names), size, [states[cell] for cell in course]))
    return facts


def _neighbours(cell: Cell) -> list[Cell]:
    row, column = cell
    return [(y, x) for y, x in _MAINLAND if abs(y - row) + abs(x - column) == 1]


def sample_questions(geobase: Geobase, count: int, seed: int = 0) -> list[tuple[Tokens, Term]]:
    """Up to `count` distinct (words, logical form) pairs about a geobase's states, cities and rivers."""
    if not 0 <= count <= MAX_QUESTIONS:
        raise InputError(f"count must be from 0 to {MAX_QUESTIONS}; got {count}")
    states = _names(geobase, "state", column=0)
    cities = _names(geobase, "city", column=2)
    rivers = _names(geobase, "river", column=0)
    if not (states and cities and rivers):
        raise InputError("questions need a geobase with at least one state, one city and one river")
    rng = random.Random(seed)
    questions: dict[Tokens, Term] = {}
    for _ in range(20 * count):
        if len(questions) == count:
            break
        words, form = rng.choice(_QUESTIONS)
        phrase, goal = _state_phrase(rng, states, "B", depth=2)
        city = rng.choice(cities)
        river = rng.choice(rivers)
        sentence = (*words.format(state=phrase, city=city, river=river).split(), "?")
        if sentence not in questions:
            form = form.format(state=goal, city=format_term(city), river=format_term(river))
            questions[sentence] = parse_term(f"answer(A,{form})")
    return rng.sample(list(questions.items()), len(questions))


def _names(geobase: Geobase, kind: str, column: int) -> list[str]:
    return [str(fact.args[column]) for fact in geobase.facts if fact.functor == kind]


def _state_phrase(rng: random.Random, states: list[str], x: str, depth: int) -> tuple[str, str]:
    """A phrase for one state or several, and the goals that it puts on the variable `x`."""
    if depth == 0 or rng.random() < 0.6:
        name = rng.choice(states)
        return name, f"const({x},stateid({format_term(name)}))"
    words, form = rng.choice(_STATES)
    y = chr(ord(x) + 1)  # the next letter
    phrase, goal = _state_phrase(rng, states, y, depth - 1)
    return words.format(state=phrase), form.format(x=x, y=y, state=goal)


def _fact(kind: str, *values: str | int | list[str]) -> Compound:
    return Compound(kind, [Compound(LIST, value) if isinstance(value, list) else value for value in values])
