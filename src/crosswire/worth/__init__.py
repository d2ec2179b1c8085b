"""The worth study: what a source saves a target of which there are few rows."""
