"""Does what a network learns from one sense help it with another?"""
