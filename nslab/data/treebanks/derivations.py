"""CCG derivations in the Prolog format of the C&C tools: CCGweb's gold ones, and a parser's for SICK."""

from collections.abc import Iterator
from itertools import count

from nslab.data.cache import real_files
from nslab.data.corpus import Corpus
from nslab.data.formats.prolog import as_word
from nslab.data.treebanks.attachments import load_attachments
from nslab.errors import InputError
from nslab.files import StrPath
from nslab.symbolic import Compound, Term, Var, ccg, format_term
from nslab.symbolic.reader import numbered_terms

_RULES = {"fa": ">", "ba": "<", "fc": ">B", "bc": "<B", "fxc": ">Bx", "bxc": "<Bx", "rp": "rp"}
_OTHERWISE = "using built-in sentences"
_RUN_LENGTH = 20
_SPLIT_OF_RUN = ("train",) * 7 + ("dev", "test", "test")


def load_ccgweb(data: str = "auto") -> Corpus[ccg.Derivation]:
    """Gold derivations of English sentences: 50 in `.dev` and 50 in `.test`. No training set is published."""
    files = real_files("ccgweb", data, _OTHERWISE)
    if files is None:
        made = load_attachments(train=0, dev=50, test=50, seed=1)
        return Corpus(name="CCGweb", origin="builtin", train=[], dev=made.dev, test=made.test)
    dev = read_derivations(files["data/dev.deu-eng.src.gold.parse.tags"])
    test = read_derivations(files["data/test.deu-eng.src.gold.parse.tags"])
    return Corpus(name="CCGweb", origin="real", train=[], dev=dev, test=test)


def load_sick_derivations(data: str = "auto") -> Corpus[ccg.Derivation]:
    """A parser's derivations, mistakes and all, of the distinct sentences in SICK's trial set.

    The split is ours. Neighbours in the file are often paraphrases, so it deals out runs of 20 sentences:
    of every ten runs, seven go to training, one to development and two to test.
    """
    name = "SICK derivations"
    files = real_files("ccg-sick-auto", data, _OTHERWISE)
    if files is None:
        made = load_attachments(train=300, dev=50, test=100, seed=2)
        return Corpus(name=name, origin="builtin", train=made.train, dev=made.dev, test=made.test)
    distinct: dict[str, ccg.Derivation] = {}
    for derivation in read_derivations(files["ccg_sen_d/SICK_trial_eccg.pl"]):
        distinct.setdefault(" ".join(derivation.words).lower(), derivation)
    splits: dict[str, list[ccg.Derivation]] = {"train": [], "dev": [], "test": []}
    for index, derivation in enumerate(distinct.values()):
        run = index // _RUN_LENGTH
        split = _SPLIT_OF_RUN[run % len(_SPLIT_OF_RUN)]
        splits[split].append(derivation)
    return Corpus(name=name, origin="real", **splits)


def read_derivations(path: StrPath) -> list[ccg.Derivation]:
    """Read terms such as `ccg(1, ba(s:dcl, t(np, 'I', ...), t(s:dcl\\np, see, ...))).`

    The feature `nb`, which marks a noun phrase that has a determiner and restricts nothing, is dropped.
    """
    derivations = []
    for line, term in numbered_terms(path):
        try:
            derivations.append(_sentence(term))
        except InputError as error:
            raise InputError(f"{path}, in the term that ends on line {line}: {error}") from None
    if not derivations:
        raise InputError(f"{path}: the file has no derivations")
    return derivations


def _sentence(term: Term) -> ccg.Derivation:
    match term:
        case Compound("ccg", (_, root)):
            derivation = _derivation(root, count())
            if len(derivation.words) != _count_leaves(term):
                raise InputError("a t(...) stands where no word can; look for a misplaced bracket")
            return derivation
    raise InputError(f"expected ccg(number, derivation); got {format_term(term)[:60]}")


def _count_leaves(term: Term) -> int:
    """How many `t(...)` a term holds, also in the arguments that `_derivation` has no use for."""
    if not isinstance(term, Compound):
        return 0
    below = sum(map(_count_leaves, term.args))
    return below + 1 if term.functor == "t" else below


def _derivation(term: Term, positions: Iterator[int]) -> ccg.Derivation:
    children: tuple[Term, ...]
    match term:
        case Compound("t", (label, word, *_)):
            return ccg.leaf(as_word(word), _category(label), next(positions))
        case Compound("lx", (label, _, child)):
            rule = ccg.CHANGE
            children = (child,)
        case Compound("conj", (label, _, left, right)):
            rule = "conj"
            children = (left, right)
        case Compound(name, (label, left, right)) if name in _RULES:
            rule = _RULES[name]
            children = (left, right)
        case _:
            known = f"t(category, word, ...), lx or conj, or one of {', '.join(_RULES)} with two children"
            raise InputError(f"expected {known}; got {format_term(term)[:60]}")
    return ccg.join(rule, _category(label), *[_derivation(child, positions) for child in children])


def _category(term: Term) -> ccg.Category:
    match term:
        case Compound(ccg.FORWARD | ccg.BACKWARD as slash, (result, argument)):
            return ccg.Functor(_category(result), slash, _category(argument))
        case Compound(":", (str(name), Var())):
            return ccg.Atom(name.upper(), "X")
        case Compound(":", (str(name), str(feature))):
            return ccg.Atom(name.upper(), "" if feature == "nb" else feature)
        case str(name):
            return ccg.Atom(name if name == "conj" else name.upper())
    raise InputError(f"expected a category such as s:dcl\\np; got {format_term(term)[:60]}")
