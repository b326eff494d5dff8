"""The one validator: splits, tuning, permutations and intervals."""
