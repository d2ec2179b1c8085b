"""From sources to the rows that the networks see."""
