import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from crackscout_edge.geometry.masks import Mask

PIXELS = arrays(bool, (5, 6), elements=st.booleans(), fill=st.booleans()).filter(np.any)


@given(PIXELS, PIXELS)
def test_masks_join_and_part_as_their_pixels_do(first, second):
    one, other = (Mask.from_pixels(pixels, 3, 7) for pixels in (first, second))
    assert Mask.from_spans(one.spans()) == one
    assert Mask.union([one, other, one]) == Mask.from_pixels(first | second, 3, 7)
    assert one.without(other) == Mask.from_pixels(first & ~second, 3, 7)
