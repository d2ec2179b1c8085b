"""The worth study's scores, table, answer and figure."""
