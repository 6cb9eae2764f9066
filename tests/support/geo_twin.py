"""Two slow, obvious evaluators for GeoQuery, on plain sets. They share only the term reader with nslab.

`by_joins` runs the same forms as `Geobase.execute`. `funql` runs GeoQuery's variable-free annotation.
"""

from collections import defaultdict

from nslab.symbolic import Compound, Var, conjuncts

MEASURES = {"largest": "size", "smallest": "size", "highest": "elevation", "lowest": "elevation"}
MEASURES |= {"longest": "len", "shortest": "len"}
GREATEST = ("largest", "highest", "longest", "most", "largest_one")


def thing(kind, *names):
    return Compound(f"{kind}id", names)


def tables(facts):
    """Each predicate's rows. The one-place `capital` is under "capitals"."""
    t = defaultdict(set)
    (country,) = [thing("country", f.args[0]) for f in facts if f.functor == "country"]

    def add(kind, x, states=(), **measures):
        t[kind].add((x,))
        t["loc"] |= {(x, country), *((x, thing("state", s)) for s in states)}
        for measure, value in measures.items():
            t[measure].add((x, value))

    for fact in facts:
        kind, a = fact.functor, [x.args if isinstance(x, Compound) else x for x in fact.args]
        if kind == "country":
            t["population"].add((country, a[1]))
            t["area"].add((country, a[2]))
            t["density"].add((country, a[1] / a[2]))
        elif kind == "state":
            add("state", thing("state", a[0]), population=a[3], area=a[4], size=a[4], density=a[3] / a[4])
            add("capitals", thing("city", a[2], a[1]), [a[0]])
            t["capital"].add((thing("state", a[0]), thing("city", a[2], a[1])))
        elif kind == "city":
            add("city", thing("city", a[2], a[1]), [a[0]], population=a[3], size=a[3])
        elif kind == "river":
            add("river", thing("river", a[0]), a[2], len=a[1], size=a[1])
        elif kind == "lake":
            add("lake", thing("lake", a[0]), a[2], area=a[1], size=a[1])
        elif kind == "mountain":
            add("mountain", thing("mountain", a[2]), [a[0]], elevation=a[3], size=a[3])
        elif kind == "border":
            t["next_to"] |= {(thing("state", a[0]), thing("state", other)) for other in a[2]}
        elif kind == "highlow":
            for point, name, height in [("high_point", a[2], a[3]), ("low_point", a[4], a[5])]:
                add("place", thing("place", name), [a[0]], elevation=height, size=height)
                t[point].add((thing("state", a[0]), thing("place", name)))
    t["traverse"] = {(x, y) for x, y in t["loc"] if (x,) in t["river"]}
    t["major"] = {(x,) for x, n in t["population"] if (x,) in t["city"] and n > 150_000}
    t["major"] |= {(x,) for x, n in t["len"] if n > 750}
    for name, measure, sign in [("higher", "elevation", 1), ("lower", "elevation", -1), ("longer", "len", 1)]:
        t[name] = {(x, y) for x, m in t[measure] for y, n in t[measure] if sign * m > sign * n}
    return t


def named(term, t):
    """The things that a name such as cityid(austin, _) could mean."""
    if term.functor == "cityid" and isinstance(term.args[1], Var):
        return {x for (x,) in t["city"] | t["capitals"] if x.args[0] == term.args[0]}
    return {term}


def winners(name, scored):
    best = (max if name in GREATEST else min)((score for _, score in scored), default=None)
    return [x for x, score in scored if score == best]


def sizes(x, measure, t):
    return [x] if isinstance(x, int | float) else [n for y, n in t[measure] if y == x]


def by_joins(form, t):
    return {row[form.args[0]] for row in join(form.args[1], [{}], t)}


def join(conjunction, rows, t):
    """Filter the product of the goals' tables, in the order of writing."""
    for goal in conjuncts(conjunction):
        name, args = goal.functor, goal.args
        if name == "\\+":
            rows = [row for row in rows if not join(args[0], [row], t)]
            continue
        if name == "const":
            table = [{args[0]: x} for x in named(args[1], t)]
        elif name == "count":
            table = [{args[2]: len({row[args[0]] for row in join(args[1], [{}], t)})}]
        elif name in MEASURES:
            inner = join(args[1], [{}], t)
            table = winners(name, [(r, n) for r in inner for n in sizes(r[args[0]], MEASURES[name], t)])
        elif name in ("most", "fewest"):
            inner, (x, y, _) = join(args[2], [{}], t), args
            table = winners(name, [(r, len({s[y] for s in inner if s[x] == r[x]})) for r in inner])
        else:
            table = [
                dict(zip(args, row)) for row in t["capitals" if (name, len(args)) == ("capital", 1) else name]
            ]
        rows = [a | b for a in rows for b in table if all(a.get(v, x) == x for v, x in b.items())]
    return rows


def pairs(term, t):
    """For `relation_1(x)` or `relation_2(x)`, under any filters: each (result, the x that gave it)."""
    name, inner = term.functor, term.args[0]
    if t.get(kind := "capitals" if name == "capital" else name) and len(next(iter(t[kind]))) == 1:
        return {(x, y) for x, y in pairs(inner, t) if (x,) in t[kind]}
    rows, given = t[name.removesuffix("_1").removesuffix("_2")], funql(inner, t)
    return {(x, y) for x, y in (rows if name.endswith(("_2", "er")) else map(reversed, rows)) if y in given}


def funql(term, t):
    if not isinstance(term, Compound):
        return {term}
    name, inner = term.functor, term.args[0]
    kind = "capitals" if name == "capital" else name
    if name.endswith("id"):
        return named(term, t)
    if name == "answer":
        return funql(inner, t)
    if kind in ("state", "city", "river", "lake", "mountain", "place", "major", "capitals"):
        members = {x for (x,) in t[kind]}
        return members if inner == "all" else members & funql(inner, t)
    if name in ("exclude", "intersection"):
        first, second = (funql(arg, t) for arg in term.args)
        return first - second if name == "exclude" else first & second
    if name == "count":
        return {len(funql(inner, t))}
    if name == "sum":
        return {sum(n for n, _ in pairs(inner, t))}
    if name in MEASURES:
        return set(winners(name, [(x, n) for x in funql(inner, t) for n in sizes(x, MEASURES[name], t)]))
    if name in ("largest_one", "smallest_one"):
        return set(winners(name, [(x, n) for n, x in pairs(inner, t)]))
    if name in ("most", "fewest"):
        found = pairs(inner, t)
        return set(winners(name, [(x, sum(x == y for y, _ in found)) for x, _ in found]))
    return {x for x, _ in pairs(term, t)}
