import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackscout_edge.geometry.geodesy import east_north_m, moved_by

metres = st.floats(-700, 700)


def test_a_degree_has_its_length_on_the_ellipsoid():
    assert east_north_m((0, 0), (0.001, 0.001)) == pytest.approx((111.319, 110.574), abs=0.001)
    assert east_north_m((60, 180), (60.001, -179.999)) == pytest.approx((55.800, 111.412), abs=0.001)


@given(st.floats(-80, 80), st.floats(-180, 180), metres, metres)
def test_the_plane_agrees_with_the_geodesic_over_a_site(lat, lon, east, north):
    found = east_north_m((lat, lon), moved_by((lat, lon), east, north))
    assert math.dist(found, (east, north)) <= 0.001 * math.hypot(east, north) + 1e-6
