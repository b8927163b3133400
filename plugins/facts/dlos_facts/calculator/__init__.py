"""What a network cannot do: totals, rates, percentages, dates and limits, each with its working."""
