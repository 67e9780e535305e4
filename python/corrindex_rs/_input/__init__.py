"""What a caller means by an argument: its numbers, its labels, and the join of two arguments."""
