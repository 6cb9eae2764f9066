"""Which seed draws the hidden tests' inputs for whom. Feedback shows inputs, so later work meets others."""

import secrets

from nslab.grading.digests import digest
from nslab.grading.folder.state import Member, State

SEEDS = 10**9


def random_seed() -> int:
    return secrets.randbelow(SEEDS)


def seed_for(state: State, member: Member, code: str) -> int:
    """Code keeps the seed that it first met. New code gets one that nobody's feedback has shown."""
    if member.code != code:
        member.code = code
        member.seeds = {}
    return member.seeds.setdefault(str(state.seed), _unshown_seed(state))


def note_shown_seeds(state: State) -> None:
    used = {seed for member in state.members.values() for seed in member.seeds.values()}
    state.shown_seeds = sorted(used.union(state.shown_seeds))


def _unshown_seed(state: State) -> int:
    """The same each time until it is shown, so that an interrupted run can be resumed."""
    seed = state.seed
    attempt = 0
    while seed in state.shown_seeds:
        attempt += 1
        seed = int(digest(state.seed, attempt), 16) % SEEDS
    return seed
