"""From a grid of cells, or a folder of them, to a cohort."""
