"""An amount as the outcome: purity, a drug response, age."""
