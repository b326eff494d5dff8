"""From a cohort to the rows, features, groups and splits of one analysis."""
