"""Batched charts, tree folds and stack RNNs: the fast twins of loops that students write in the labs."""

from nslab.kernels.pcfg.likelihood import pcfg_log_likelihood
from nslab.kernels.pcfg.viterbi import pcfg_viterbi
from nslab.kernels.spans.chart import span_log_partition, span_viterbi
from nslab.kernels.sparse.grammar import SparseGrammar
from nslab.kernels.sparse.viterbi import BestParse, sparse_viterbi
from nslab.kernels.stack.rnn import stack_rnn
from nslab.kernels.stack.steps import Stacks
from nslab.kernels.trees.child_sum import child_sum_lstm
from nslab.kernels.trees.children import Children
from nslab.kernels.trees.fold import fold_binary, fold_down, fold_up
from nslab.kernels.trees.forest import Forest

__all__ = [
    "BestParse",
    "Children",
    "Forest",
    "SparseGrammar",
    "Stacks",
    "child_sum_lstm",
    "fold_binary",
    "fold_down",
    "fold_up",
    "pcfg_log_likelihood",
    "pcfg_viterbi",
    "span_log_partition",
    "span_viterbi",
    "sparse_viterbi",
    "stack_rnn",
]
