"""Two slow, obvious evaluators for GeoQuery, on plain sets. They share only the term reader with nslab.

`by_joins` runs the same forms as `Geobase.execute`. `funql` runs GeoQuery's variable-free annotation.
"""

import operator
from collections import defaultdict
from itertools import product

from nslab.symbolic import Compound, Var, conjuncts

MEASURES = {
    "largest": "size",
    "smallest": "size",
    "highest": "elevation",
    "lowest": "elevation",
    "longest": "len",
    "shortest": "len",
}
GREATEST = ("largest", "highest", "longest", "most", "largest_one")
COMPARATIVES = {
    "higher": ("elevation", operator.gt),
    "lower": ("elevation", operator.lt),
    "longer": ("len", operator.gt),
}
KINDS = ("state", "city", "river", "lake", "mountain", "place", "major", "capitals")


def thing(kind, *names):
    return Compound(f"{kind}id", names)


def tables(facts):
    """Each predicate's rows. The one-place `capital` is under "capitals"."""
    table = defaultdict(set)
    (country,) = [thing("country", fact.args[0]) for fact in facts if fact.functor == "country"]

    def add(kind, entity, states=(), **measures):
        table[kind].add((entity,))
        table["loc"].add((entity, country))
        for state in states:
            table["loc"].add((entity, thing("state", state)))
        for measure, value in measures.items():
            table[measure].add((entity, value))

    for fact in facts:
        columns = [arg.args if isinstance(arg, Compound) else arg for arg in fact.args]
        match fact.functor, *columns:
            case "country", _, people, area:
                table["population"].add((country, people))
                table["area"].add((country, area))
                table["density"].add((country, people / area))
            case "state", name, code, capital, people, area, *_:
                state = thing("state", name)
                city = thing("city", capital, code)
                add("state", state, population=people, area=area, size=area, density=people / area)
                add("capitals", city, [name])
                table["capital"].add((state, city))
            case "city", state, code, name, people:
                add("city", thing("city", name, code), [state], population=people, size=people)
            case "river", name, length, states:
                add("river", thing("river", name), states, len=length, size=length)
            case "lake", name, area, states:
                add("lake", thing("lake", name), states, area=area, size=area)
            case "mountain", state, _, name, height:
                add("mountain", thing("mountain", name), [state], elevation=height, size=height)
            case "border", state, _, neighbours:
                table["next_to"] |= {(thing("state", state), thing("state", other)) for other in neighbours}
            case "highlow", state, _, high, top, low, bottom:
                for point, name, height in [("high_point", high, top), ("low_point", low, bottom)]:
                    add("place", thing("place", name), [state], elevation=height, size=height)
                    table[point].add((thing("state", state), thing("place", name)))
    add_derived(table)
    return table


def add_derived(table):
    table["traverse"] = {(x, place) for x, place in table["loc"] if (x,) in table["river"]}
    table["major"] = {(x,) for x, people in table["population"] if (x,) in table["city"] and people > 150_000}
    table["major"] |= {(x,) for x, length in table["len"] if length > 750}
    for name, (measure, exceeds) in COMPARATIVES.items():
        both = product(table[measure], repeat=2)
        table[name] = {(x, y) for (x, of_x), (y, of_y) in both if exceeds(of_x, of_y)}


def named(term, table):
    """The things that a name such as cityid(austin, _) could mean."""
    if term.functor == "cityid" and isinstance(term.args[1], Var):
        return {city for (city,) in table["city"] | table["capitals"] if city.args[0] == term.args[0]}
    return {term}


def winners(superlative, scored):
    pick = max if superlative in GREATEST else min
    best = pick((score for _, score in scored), default=None)
    return [candidate for candidate, score in scored if score == best]


def sizes(entity, measure, table):
    if isinstance(entity, int | float):
        return [entity]
    return [size for measured, size in table[measure] if measured == entity]


def by_joins(form, table):
    wanted, goal = form.args
    return {row[wanted] for row in join(goal, [{}], table)}


def join(conjunction, rows, table):
    """Filter the product of the goals' tables, in the order of writing."""
    for goal in conjuncts(conjunction):
        if goal.functor == "\\+":
            rows = [row for row in rows if not join(goal.args[0], [row], table)]
        else:
            both = product(rows, rows_of(goal, table))
            rows = [row | other for row, other in both if agree(row, other)]
    return rows


def agree(row, other):
    return all(row.get(variable, value) == value for variable, value in other.items())


def rows_of(goal, table):
    """The values of a goal's variables for which it holds."""
    name = goal.functor
    if name == "const":
        variable, constant = goal.args
        return [{variable: entity} for entity in named(constant, table)]
    if name == "count":
        counted, inner, result = goal.args
        values = {row[counted] for row in join(inner, [{}], table)}
        return [{result: len(values)}]
    if name in MEASURES:
        measured, inner = goal.args
        scored = []
        for row in join(inner, [{}], table):
            scored += [(row, size) for size in sizes(row[measured], MEASURES[name], table)]
        return winners(name, scored)
    if name in ("most", "fewest"):
        owner, counted, inner = goal.args
        rows = join(inner, [{}], table)
        scored = []
        for row in rows:
            owned = {other[counted] for other in rows if other[owner] == row[owner]}
            scored.append((row, len(owned)))
        return winners(name, scored)
    if name == "capital" and len(goal.args) == 1:
        name = "capitals"
    return [dict(zip(goal.args, row)) for row in table[name]]


def pairs(term, table):
    """For `relation_1(x)` or `relation_2(x)`, under any filters: each (result, the x that gave it)."""
    name = "capitals" if term.functor == "capital" else term.functor
    inner = term.args[0]
    if name in KINDS:
        return {(result, x) for result, x in pairs(inner, table) if (result,) in table[name]}
    rows = table[name.removesuffix("_1").removesuffix("_2")]
    if not name.endswith(("_2", "er")):
        rows = {(second, first) for first, second in rows}
    given = funql(inner, table)
    return {(result, x) for result, x in rows if x in given}


def funql(term, table):
    if not isinstance(term, Compound):
        return {term}
    name = "capitals" if term.functor == "capital" else term.functor
    inner = term.args[0]
    if name.endswith("id"):
        return named(term, table)
    if name == "answer":
        return funql(inner, table)
    if name in KINDS:
        members = {entity for (entity,) in table[name]}
        return members if inner == "all" else members & funql(inner, table)
    if name in ("exclude", "intersection"):
        first, second = (funql(arg, table) for arg in term.args)
        return first - second if name == "exclude" else first & second
    if name == "count":
        return {len(funql(inner, table))}
    if name == "sum":
        return {sum(number for number, _ in pairs(inner, table))}
    if name in MEASURES:
        scored = []
        for entity in funql(inner, table):
            scored += [(entity, size) for size in sizes(entity, MEASURES[name], table)]
        return set(winners(name, scored))
    if name in ("largest_one", "smallest_one"):
        return set(winners(name, [(entity, number) for number, entity in pairs(inner, table)]))
    if name in ("most", "fewest"):
        results = [result for result, _ in pairs(inner, table)]
        return set(winners(name, [(result, results.count(result)) for result in results]))
    return {result for result, _ in pairs(term, table)}
