"""The singular and plural forms of English verbs."""

import re

_IRREGULAR_SINGULAR = {"are": "is", "have": "has", "were": "was"}
_IRREGULAR_PLURAL = {singular: plural for plural, singular in _IRREGULAR_SINGULAR.items()}
_ADD_S = [(r"(?<=[^aeiou])y$", "ies"), (r"(s|x|z|ch|sh|[dg]o)$", r"\1es"), (r"$", "s")]
_DROP_S = [(r"(?<=..)ies$", "y"), (r"(ss|x|zz|ch|sh|[dg]o)es$", r"\1"), (r"s$", "")]


def is_singular_of(singular: str, plural: str) -> bool:
    if plural in _IRREGULAR_SINGULAR:
        return singular == _IRREGULAR_SINGULAR[plural]
    doubled = plural + plural[-1:] + "es"  # quiz, quizzes
    return singular in (plural + "s", plural + "es", plural.removesuffix("y") + "ies", doubled)


def differ_in_number(one: str, other: str) -> bool:
    """Whether these are the singular and plural of one verb, in either order."""
    return is_singular_of(one, other) or is_singular_of(other, one)


def other_form(verb: str, plural: bool) -> str:
    """By the usual spelling rules, so a rare verb may come out misspelt. Empty if no rule applies."""
    irregular = _IRREGULAR_SINGULAR if plural else _IRREGULAR_PLURAL
    if verb in irregular:
        return irregular[verb]
    rules = _ADD_S if plural else _DROP_S
    for pattern, replacement in rules:
        if re.search(pattern, verb):
            return re.sub(pattern, replacement, verb)
    return ""
