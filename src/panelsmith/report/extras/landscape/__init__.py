"""The samples by their top features. These pictures describe, and validate nothing."""
