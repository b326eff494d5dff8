"""Classical statistics on whole cohorts, each checked against R."""
