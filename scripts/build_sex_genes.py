"""Rebuild the list of X and Y genes in src/panelsmith/io/data from Bioconductor's org.Hs.eg.db.

Usage: python scripts/build_sex_genes.py org.Hs.eg.sqlite
"""

import gzip
import sqlite3
import sys
from pathlib import Path

TARGET = Path(__file__).parents[1] / "src" / "panelsmith" / "io" / "data" / "sex_genes.txt.gz"
ON_X_OR_Y = "WHERE _id IN (SELECT _id FROM chromosomes WHERE chromosome IN ('X', 'Y'))"
NAMES = {"gene_info": "symbol", "genes": "gene_id", "ensembl": "ensembl_id"}


def main(database: str) -> None:
    genes = sqlite3.connect(database)
    names = {
        name.upper()
        for table, column in NAMES.items()
        for (name,) in genes.execute(f"SELECT {column} FROM {table} {ON_X_OR_Y}")
    }
    TARGET.write_bytes(gzip.compress("\n".join(sorted(names)).encode(), mtime=0))


if __name__ == "__main__":
    main(sys.argv[1])
