"""The networks. They know arrays and a back end, and no paths."""
