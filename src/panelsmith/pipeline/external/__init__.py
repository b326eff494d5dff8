"""``validate``: a frozen model on an independent cohort."""
