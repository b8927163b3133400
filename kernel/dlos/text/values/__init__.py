"""Typed values in English and Chinese text. `dlos_sdk.values` compares them."""

from dlos.text.values.fields import field_values
from dlos.text.values.scan import find_values

__all__ = ["field_values", "find_values"]
