"""Strided views of a chart whose first two axes are the fenceposts i and j. Nothing is gathered or copied."""

from torch import Tensor


def spans_of(chart: Tensor, width: int) -> Tensor:
    """chart[i, i + width], as [i, ...]."""
    fenceposts, _, *cell_shape = chart.shape
    i_stride, j_stride, *cell_strides = chart.stride()
    shape = (fenceposts - width, *cell_shape)
    strides = (i_stride + j_stride, *cell_strides)  # to the next span, both ends move on by one
    return chart.as_strided(shape, strides, width * j_stride)


def parts_of(chart: Tensor, width: int) -> tuple[Tensor, Tensor]:
    """chart[i, i + k] and chart[i + k, i + width] for k = 1 to width - 1, each as [k, i, ...]."""
    fenceposts, _, *cell_shape = chart.shape
    i_stride, j_stride, *cell_strides = chart.stride()
    shape = (width - 1, fenceposts - width, *cell_shape)
    span_stride = i_stride + j_stride
    # From one split to the next, the left part ends later and the right part starts later.
    left = chart.as_strided(shape, (j_stride, span_stride, *cell_strides), j_stride)
    right = chart.as_strided(shape, (i_stride, span_stride, *cell_strides), i_stride + width * j_stride)
    return left, right
