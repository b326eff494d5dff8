"""What it takes to order an assay: amplicons, locus plots, panel.bed and panel.fasta."""
