"""Typed settings: the one place where defaults and validation live."""
