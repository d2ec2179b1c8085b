"""Numbers and fields from the files that laboratories and spreadsheets write."""
