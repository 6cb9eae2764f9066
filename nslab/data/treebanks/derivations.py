"""CCG derivations in the Prolog format of the C&C tools: CCGweb's gold ones, and a parser's for SICK."""

from collections.abc import Iterator
from itertools import count

from nslab.data.cache import real_files
from nslab.data.corpus import Corpus
from nslab.data.treebanks.attachments import load_attachments
from nslab.errors import InputError
from nslab.files import StrPath
from nslab.symbolic import Compound, Term, Var, ccg, format_term
from nslab.symbolic.reader import numbered_terms

_RULES = {"fa": ">", "ba": "<", "fc": ">B", "bc": "<B", "fxc": ">Bx", "bxc": "<Bx", "rp": "rp"}
_OTHERWISE = "using built-in sentences"
_BLOCK = 20


def load_ccgweb(data: str = "auto") -> Corpus[ccg.Derivation]:
    """Gold derivations of English sentences: 50 in `.dev` and 50 in `.test`. No training set is published."""
    files = real_files("ccgweb", data, _OTHERWISE)
    if files is None:
        made = load_attachments(train=0, dev=50, test=50, seed=1)
        return Corpus(name="CCGweb", origin="builtin", train=[], dev=made.dev, test=made.test)
    dev, test = (
        read_derivations(files[f"data/{part}.deu-eng.src.gold.parse.tags"]) for part in ("dev", "test")
    )
    return Corpus(name="CCGweb", origin="real", train=[], dev=dev, test=test)


def load_sick_derivations(data: str = "auto") -> Corpus[ccg.Derivation]:
    """A parser's derivations, mistakes and all, of the distinct sentences in SICK's trial set.

    The split is ours. Neighbours in the file are often paraphrases, so it deals out runs of 20 sentences:
    of every ten runs, seven go to training, one to development and two to test.
    """
    name, files = "SICK derivations", real_files("ccg-sick-auto", data, _OTHERWISE)
    if files is None:
        made = load_attachments(train=300, dev=50, test=100, seed=2)
        return Corpus(name=name, origin="builtin", train=made.train, dev=made.dev, test=made.test)
    distinct: dict[str, ccg.Derivation] = {}
    for derivation in read_derivations(files["ccg_sen_d/SICK_trial_eccg.pl"]):
        distinct.setdefault(" ".join(derivation.words).lower(), derivation)
    train, dev, test = (
        [derivation for index, derivation in enumerate(distinct.values()) if index // _BLOCK % 10 in runs]
        for runs in (range(7), (7,), (8, 9))
    )
    return Corpus(name=name, origin="real", train=train, dev=dev, test=test)


def read_derivations(path: StrPath) -> list[ccg.Derivation]:
    """Read terms such as `ccg(1, ba(s:dcl, t(np, 'I', ...), t(s:dcl\\np, see, ...))).`

    The feature `nb`, which marks a noun phrase that has a determiner and restricts nothing, is dropped.
    """
    derivations = []
    for line, term in numbered_terms(path):
        try:
            match term:
                case Compound("ccg", (_, root)):
                    derivations.append(_derivation(root, count()))
                case _:
                    raise InputError(f"expected ccg(number, derivation); got {format_term(term)[:60]}")
        except InputError as error:
            raise InputError(f"{path}, in the term that ends on line {line}: {error}") from None
    if not derivations:
        raise InputError(f"{path}: the file has no derivations")
    return derivations


def _derivation(term: Term, positions: Iterator[int]) -> ccg.Derivation:
    children: tuple[Term, ...]
    match term:
        case Compound("t", (label, word, *_)):
            if isinstance(word, Var | Compound):
                raise InputError(f"{word} is not a word; put it in quotes")
            return ccg.leaf(str(word), _category(label), next(positions))
        case Compound("lx", (label, _, child)):
            rule, children = ccg.CHANGE, (child,)
        case Compound("conj", (label, _, left, right)):
            rule, children = "conj", (left, right)
        case Compound(name, (label, left, right)) if name in _RULES:
            rule, children = _RULES[name], (left, right)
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
