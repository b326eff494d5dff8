"""Where work units run, within what memory, and how finished ones survive an interruption."""
