import pytest
from hypothesis import given
from hypothesis import strategies as st

from crackscout import CrackscoutError
from crackscout.parsing import parse_offset, parse_positive


@pytest.mark.parametrize(("text", "number"), [("0,3", 0.3), ("0,125", 0.125), ("2,45", 2.45), (" 2400 ", 2400)])
def test_a_comma_is_a_decimal_point(text, number):
    assert parse_positive(text, "a length") == parse_offset(text) == number


@given(st.integers(1000, 10**7))
def test_a_number_with_its_thousands_marked_is_never_misread(number):
    for parse in parse_offset, lambda text: parse_positive(text, "a length"):
        with pytest.raises(CrackscoutError):
            parse(f"{number:,}")
