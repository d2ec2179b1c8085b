"""The kinds of network. `transfer.learner: NAME` chooses the `LEARNER` of NAME.py."""
