"""Dependencies at a distance: subject-verb agreement, and negative polarity."""

from nslab.data.agreement.examples import (
    Agreement,
    load_agreement,
    load_controlled_agreement,
    mine_agreement,
    read_agreement,
    sample_agreement,
)

__all__ = [
    "Agreement",
    "load_agreement",
    "load_controlled_agreement",
    "mine_agreement",
    "read_agreement",
    "sample_agreement",
]
