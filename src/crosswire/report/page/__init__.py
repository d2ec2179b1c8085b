"""report.html: the answer and everything behind it, on one page that needs no other file."""
