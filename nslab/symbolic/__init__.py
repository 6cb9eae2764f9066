"""Symbolic engines too long for a cell. Nothing here loads torch."""

from nslab.symbolic.automata.dfa import DFA
from nslab.symbolic.automata.tomita_languages import TOMITA, tomita
from nslab.symbolic.geobase import Geobase
from nslab.symbolic.logic.budget import TooManySteps
from nslab.symbolic.logic.program import Program, Step
from nslab.symbolic.logic.rules import Rule, parse_rules
from nslab.symbolic.logic.sequences import term_from_tokens, term_to_tokens
from nslab.symbolic.logic.terms import Compound, Term, Var, conjuncts, format_term, subterms, variables
from nslab.symbolic.morphology import Analyser, Analysis
from nslab.symbolic.reader import parse_term, parse_terms
from nslab.symbolic.unification import Bindings, substitute, unify, walk

__all__ = [
    "DFA",
    "TOMITA",
    "Analyser",
    "Analysis",
    "Bindings",
    "Compound",
    "Geobase",
    "Program",
    "Rule",
    "Step",
    "Term",
    "TooManySteps",
    "Var",
    "conjuncts",
    "format_term",
    "parse_rules",
    "parse_term",
    "parse_terms",
    "substitute",
    "subterms",
    "term_from_tokens",
    "term_to_tokens",
    "tomita",
    "unify",
    "variables",
    "walk",
]
