"""Typed values in English and Chinese text. `dlos_sdk.values` compares them."""

from dlos.text.values.digits import DECIMAL_COMMA_FIELD, has_decimal_commas
from dlos.text.values.fields import field_values
from dlos.text.values.scan import find_values

__all__ = ["DECIMAL_COMMA_FIELD", "field_values", "find_values", "has_decimal_commas"]
