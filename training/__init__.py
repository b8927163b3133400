"""The commands that rebuild what is fitted: the adapter and the checkers' coefficients."""
