"""The one validator: splits, tuning, permutations, intervals and audits."""
