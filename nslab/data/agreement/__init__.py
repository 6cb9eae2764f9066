"""Dependencies at a distance: subject-verb agreement, and negative polarity."""

from nslab.data.agreement.examples import Agreement
from nslab.data.agreement.generated import load_controlled_agreement, sample_agreement
from nslab.data.agreement.mining import mine_agreement
from nslab.data.agreement.wikipedia import load_agreement, read_agreement

__all__ = [
    "Agreement",
    "load_agreement",
    "load_controlled_agreement",
    "mine_agreement",
    "read_agreement",
    "sample_agreement",
]
