"""What a sample column is. Every package asks here, so that no two disagree.

`roles.role_of` gives the verdict. It rests on `names` (words, ids and patients), `sex`, `batches`
and `follow_up`.
"""
