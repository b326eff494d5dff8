"""Every option, declared once. Flags, keywords, provenance and the reference follow from here.

Nothing here imports a numerical library, so that ``--help`` is quick.
"""
