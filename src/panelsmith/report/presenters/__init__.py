"""One presenter for each kind of outcome: the only part of the report that knows that kind."""
