"""Rebuild the package's lists of human genes from Bioconductor's org.Hs.eg.db.

Usage: python scripts/build_gene_lists.py org.Hs.eg.sqlite
"""

import gzip
import sqlite3
import sys
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "src" / "panelsmith"
ON_X_OR_Y = "WHERE _id IN (SELECT _id FROM chromosomes WHERE chromosome IN ('X', 'Y'))"
CODING = "WHERE _id IN (SELECT _id FROM genetype WHERE gene_type = 'protein-coding')"
NAMES = {"gene_info": "symbol", "genes": "gene_id", "ensembl": "ensembl_id"}
LISTS = {
    "io/data/sex_genes.txt.gz": [
        f"SELECT {column} FROM {table} {ON_X_OR_Y}" for table, column in NAMES.items()
    ],
    "clinical/columns/gene_symbols.txt.gz": [
        f"SELECT symbol FROM gene_info {CODING} AND symbol NOT GLOB 'LOC[0-9]*'"
    ],
}


def main(database: str) -> None:
    genes = sqlite3.connect(database)
    for path, queries in LISTS.items():
        names = {name.upper() for query in queries for (name,) in genes.execute(query)}
        (PACKAGE / path).write_bytes(gzip.compress("\n".join(sorted(names)).encode(), mtime=0))


if __name__ == "__main__":
    main(sys.argv[1])
