"""The layouts that instruments and pipelines write: one row each, and the first that fits is used.

Columns are named by regular expressions that must match a whole name, in any case. A space stands
for any punctuation or none, so `Protein IDs` is also R's `Protein.IDs`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from panelsmith.cohort import Assay


@dataclass(frozen=True)
class FileLayout:
    """How a layout is recognised, and the general options that it implies.

    Attributes
    ----------
    signature
        Columns that the table must have; with a ``region``, as its first or last columns.
    opening
        What the file's first cell must be.
    file
        How the name of a sample's file ends. Other files in a folder that has these are no samples.
    one_sample
        A file holds one sample, which is named after the file or its folder.
    turned
        Features are columns under several header rows; all else is said of the transposed table.
    by_sample
        Rows are samples, which the column ``sample`` names, and ``values`` picks the features.
    effect
        With this, the table lists mutations, and this column may say what each does.
    feature
        The column that names the features: the first of these that the table has.
    qualifier
        A column that tells features of the same name apart.
    region
        Chromosome, start and end, which name the features if no column does.
    sample
        With this alone, the table is in long form, as for ``--long``.
    values
        ``--values``: the first pattern that finds columns, with the assay that they hold if the
        layout tells. Without any, every column of numbers that is no annotation is a sample.
    assay
        What the values are, where ``values`` does not say.
    units
        Another assay, if a title or one of the first cells fits its pattern.
    may_be_logged
        Users often log the values and keep the header, so the assay is only evidence.
    detection
        Detection p-values beside the values say which measurements failed.
    annotation
        Columns that describe the features, even if they hold numbers.
    controls
        For a column, the cells that mark a row as a control or a decoy.
    control_wells
        The names that the maker gives to samples that are no patients.
    well_type
        A column in which the maker marks patients as ``Sample``. Only where it does so is a plain
        ``Control`` there a control well, and no healthy person.
    per_panel
        In long form, columns that have a value for each sample on each ``Panel``.
    replicates
        In long form, the rows of one sample and feature are technical replicates.
    """

    name: str = ""
    signature: tuple[str, ...] = ()
    opening: str = ""
    file: str = ""
    one_sample: bool = False
    turned: bool = False
    by_sample: bool = False
    effect: str = ""
    feature: tuple[str, ...] = ()
    qualifier: str = ""
    region: tuple[str, ...] = ()
    sample: tuple[str, ...] = ()
    values: Mapping[str, Assay | None] = field(default_factory=dict)
    assay: Assay | None = None
    units: Mapping[str, Assay] = field(default_factory=dict)
    may_be_logged: bool = False
    detection: bool = False
    annotation: str = ""
    controls: Mapping[str, str] = field(default_factory=dict)
    control_wells: str = ""
    well_type: str = ""
    per_panel: str = ""
    replicates: bool = False

    @property
    def describing(self) -> str:
        """The pattern of all the columns that are no samples."""
        parts = (*self.feature, self.qualifier, *self.region, self.annotation, *self.controls)
        return "|".join(filter(None, parts))


PLAIN = FileLayout()
"""A matrix of which nothing is known."""

_REGION = ("chr|chrom|chromosome|seqnames?", "(chrom )?start", "(chrom )?(end|stop)")
_AFFYMETRIX_CONTROL = "AFFX-.*"
_CODE_CLASS = "code class|class name"
_NANOSTRING_CONTROLS = {_CODE_CLASS: "(positive|negative|ligation|spike in|binding|purification).*"}
_OLINK_CONTROLS = {
    "Assay": r"(inc|det|ext|amp)\w* (ctrl|control).*",
    "Assay Type": r"(inc|det|ext|amp) ctrl",
    "Sample Type": "(sample|negative|positive|plate) control|calibrator",
}
_OLINK_WELLS = r"CONTROL SAMPLE (US CS )?AS([\W_\d].*)?|(NEG|PLATE) CTRL.*"
_PLATE_OR_QC = "(plate|batch|run) (id)?|QC Warning|Sample QC"
_CYCLES = "C[tq\u0442]"  # Applied Biosystems writes its small capital with a Cyrillic letter

LONG_FORM = FileLayout(
    "long form",
    feature=(
        "(feature|probe|cpg|(ensembl )?gene|transcript)s? (id|name|symbol)?|(hugo )?symbol|id ref",
        "(protein|analyte|metabolite|(bio)?marker|mirna|target|assay) (id|name)?",
    ),
    sample=("sample (id|name)?", "(patient|subject|case|specimen|donor) (id)?|id|barcode"),
    values={
        "(raw |read )?counts?": None,
        "value|expr(ession)?|beta( value)?|tpm|[rf]pkm|c[tq]|npx|intensity|abundance": None,
        "c[tq] value|copies|(positive )?droplets": None,
        "conc(entration)?|signal|level|measurement": None,
    },
    per_panel=_PLATE_OR_QC,
)
"""Only a guess from the header, which the rows must bear out."""

_PROFILE_ENDING = r"(?:[._](?:metaphlan\d?[._])?(?:profile|bugs.list))?"
_NO_SUBTOTAL = "(?!.*(?:Unique|Total|Razor) (?:MaxLFQ )?(?:Intensity|Spectral Count))"
_MUTATED_GENE = "Hugo Symbol|Gene( Symbol| Name)?|Symbol|Gene refGene"
_EFFECT = (
    "(Variant|Mutation) (Classification|Effect)|Mutation Type|Consequence|Exonic Func.*|Effect"
)

KNOWN = (
    FileLayout(
        "MAF",
        signature=("Tumor Sample Barcode", "Hugo Symbol"),
        file=r"maf",
        sample=("Tumor Sample Barcode",),
        feature=("Hugo Symbol",),
        effect="Variant Classification",
        assay="mutations",
    ),
    FileLayout(
        "mutation list",
        signature=(
            "(Tumor )?Sample( Id| Name| Barcode)?",
            _MUTATED_GENE,
            _EFFECT,
            "(Start )?Pos(ition)?|Start|.*Change|HGVS.*",
        ),
        sample=("(Tumor )?Sample( Id| Name| Barcode)?",),
        feature=(_MUTATED_GENE,),
        effect=_EFFECT,
        assay="mutations",
    ),
    FileLayout(
        "SomaScan ADAT",
        signature=("Sample Id", r"(seq )?\d{4,5}[-.]\d{1,3}(_\d)?"),
        by_sample=True,
        sample=("Sample Id",),
        values={r"(?:seq )?(\d{4,5}[-.]\d{1,3})(?:_\d)?": "intensity"},
        may_be_logged=True,
        controls={
            "Sample Type": "calibrator|buffer|QC|blank",
            "Type": "(?!protein).+",
            "Organism": "spuriomer",
        },
    ),
    FileLayout(
        "mothur",
        signature=("label", "Group", "num (Otu|ASV|Phylo)s?"),
        by_sample=True,
        sample=("Group",),
        values={r"(?!label$|Group$|num (?:Otu|ASV|Phylo))(\w+)": "abundance"},
        annotation="label|Group|num (Otu|ASV|Phylo)s?",
    ),
    FileLayout(
        "MetaPhlAn profile",
        signature=("clade name", "relative abundance"),
        file=r"profiled?(_metagenome)?\.txt|profile\.tsv|metaphlan_bugs_list\.tsv",
        one_sample=True,
        feature=("clade name",),
        values={"relative abundance": "abundance"},
    ),
    FileLayout(
        "MetaPhlAn, merged",
        signature=("clade name",),
        feature=("clade name",),
        values={r"(?!clade.(?:name|tax)|NCBI.tax)(.+?)" + _PROFILE_ENDING: None},
        assay="abundance",
        annotation="(NCBI|clade) tax id",
    ),
    FileLayout(
        "OTU table",
        signature=("(OTU|ASV) ID",),
        feature=("(OTU|ASV) ID",),
        assay="abundance",
        may_be_logged=True,
        annotation="taxonomy|Consensus Lineage",
    ),
    FileLayout(
        "Metabolomics Workbench",
        signature=("Metabolite name", "Ref Met name"),
        feature=("Metabolite name",),
        assay="intensity",
        may_be_logged=True,
        annotation="Ref Met name",
    ),
    FileLayout(
        "mwTab",
        opening=r"\W*#METABOLOMICS WORKBENCH.*",
        feature=("Samples",),
        assay="intensity",
        may_be_logged=True,
    ),
    FileLayout(
        "Affymetrix values with calls",
        signature=("(Gene )?Accession( Number)?", r"call(\.\d+)?"),
        feature=("(Gene )?Accession( Number)?",),
        values={r"(?!call|(?:Gene )?(?:Accession|Description))(.+)": None},
        annotation="(Gene )?Description",
        controls={"(Gene )?Accession( Number)?": _AFFYMETRIX_CONTROL},
    ),
    FileLayout(
        "Salmon",
        signature=("Name", "Effective Length", "Num Reads"),
        file=r"quant\.genes\.sf|quant\.sf",
        one_sample=True,
        feature=("Name",),
        values={"Num Reads": "counts", "TPM": "tpm"},
    ),
    FileLayout(
        "kallisto",
        signature=("target id", "eff length", "est counts"),
        file=r"abundance\.tsv",
        one_sample=True,
        feature=("target id",),
        values={"est counts": "counts", "tpm": "tpm"},
    ),
    FileLayout(
        "RSEM",
        signature=("effective length", "expected count"),
        file=r"genes\.results|isoforms\.results",
        one_sample=True,
        feature=("transcript id", "gene id"),
        values={"expected count": "counts", "TPM": "tpm", "FPKM": "rpkm"},
    ),
    FileLayout(
        "GDC STAR counts",
        signature=("gene id", "unstranded", "tpm unstranded"),
        one_sample=True,
        values={"unstranded": "counts", "tpm unstranded": "tpm", "fpkm.*": "rpkm"},
    ),
    FileLayout(
        "GDC miRNA",
        signature=("mi RNA ID", "read count", "reads per million mi RNA mapped"),
        file=r"(mirbase\d+\.)?mirnas?\.quantification\.txt",
        one_sample=True,
        feature=("mi RNA ID",),
        values={"read count": "counts", "reads per million mi RNA mapped": "tpm"},
    ),
    FileLayout(
        "TCGAbiolinks or Firehose miRNA",
        signature=("(reads per million mi RNA mapped|cross mapped|read count TCGA).+",),
        feature=("mi RNA ID",),
        values={"read count (.+)": "counts", "reads per million mi RNA mapped (.+)": "tpm"},
    ),
    FileLayout(
        "Firehose",
        signature=("(raw counts? TCGA|scaled estimate|median length normalized).+",),
        values={"raw counts? (.+)": "counts", "RPKM (.+)": "rpkm", "scaled estimate (.+)": None},
    ),
    FileLayout(
        "GCT",
        opening=r"#1\.[23]",
        feature=("Name", "id"),
        annotation="Description.*",
        controls={"Name|id": _AFFYMETRIX_CONTROL},
    ),
    FileLayout(
        "GEO DataSet",
        signature=("ID REF", "IDENTIFIER", r"GSM\d+"),
        feature=("ID REF",),
        values={r"(GSM\d+)": None},
        annotation="IDENTIFIER|Gene title",
        controls={"ID REF": _AFFYMETRIX_CONTROL},
    ),
    FileLayout(
        "GenomeStudio or BeadStudio methylation",
        signature=(".+ AVG Beta",),
        feature=("Target ID", "ID REF"),
        values={"(.+?) AVG Beta": "beta"},
        detection=True,
        annotation="UCSC .*|Relation to .*|CPG .*",
    ),
    FileLayout(
        "GenomeStudio or BeadStudio expression",
        signature=(".+ AVG Signal|AVG Signal .+",),
        feature=("Probe ID", "ID REF", "Target ID"),
        values={"(.+?) AVG Signal": None, "AVG Signal (.+)": None},
    ),
    FileLayout(
        "MaxQuant",
        signature=("Protein IDs", "Majority protein IDs|Peptides|Fasta headers|LFQ intensity .+"),
        feature=("Protein IDs",),
        values={
            "LFQ intensity (.+)": "intensity",
            r"Reporter intensity corrected (\d+\W.+)": "intensity",
            r"Reporter intensity corrected (\d+)": "intensity",
            "Intensity (.+)": "intensity",
            "iBAQ (?!.?peptides)(.+)": "intensity",
        },
        may_be_logged=True,  # by Perseus
        annotation="(Gene|Protein) names|Majority protein IDs",
        controls={
            "Reverse|(Potential )?contaminant|Only identified by site": r"\+",
            "Protein IDs": "(REV|CON)__.*",
        },
    ),
    FileLayout(
        "FragPipe",
        signature=("Protein ID", "Entry Name", "Combined (Total Peptides|Spectral Count)"),
        feature=("Protein ID",),
        values={
            _NO_SUBTOTAL + "(.+?) MaxLFQ Intensity": "intensity",
            _NO_SUBTOTAL + "(.+?) Intensity": "intensity",
            _NO_SUBTOTAL + "(?!Combined)(.+?) Spectral Count": "counts",
        },
        may_be_logged=True,
        annotation="Entry Name",
        controls={"Protein": "(contam|rev)_.*"},
    ),
    FileLayout(
        "Spectronaut, long",
        signature=("R File Name", "PG Protein (Groups|Accessions)", "PG Quantity"),
        sample=("R File Name",),
        feature=("PG Protein (Groups|Accessions)",),
        values={"PG Quantity": "intensity"},
        replicates=True,  # a protein's value stands beside each of its precursors
    ),
    FileLayout(
        "Spectronaut, wide",
        signature=(".+PG Quantity", "PG (Protein (Groups|Accessions)|Genes)"),
        feature=("PG Protein (Groups|Accessions)", "PG Genes"),
        values={r"(?:X?\W*\d+\W\W)?(.+?)(?:\.(?:raw|d|wiff|htrms))? PG Quantity": "intensity"},
        may_be_logged=True,
        annotation="PG (Genes|Protein Names)",
    ),
    FileLayout(
        "DIA-NN report",
        signature=("Run", "Protein Group", "Precursor Id", "PG MaxLFQ"),
        sample=("Run",),
        feature=("Protein Group",),
        values={"PG MaxLFQ": "intensity"},
        replicates=True,  # a protein's value stands beside each of its precursors
    ),
    FileLayout(
        "DIA-NN matrix",
        signature=("Genes", "First Protein Description|N Proteotypic Sequences"),
        feature=("Precursor Id", "Protein Group", "Genes"),
        assay="intensity",
        may_be_logged=True,
        annotation="Protein (Ids|Names)|First Protein Description|N (Proteotypic )?Sequences"
        "|Proteotypic|(Stripped|Modified) Sequence|Precursor Charge",
    ),
    FileLayout(
        "qPCR instrument",
        signature=("Well( Position)?", "Sample( Name)?", "(Target|Detector)( Name)?", _CYCLES),
        sample=("Sample( Name)?",),
        feature=("(Target|Detector)( Name)?",),
        values={_CYCLES: "ct"},
        controls={"Task|Content": r"(NTC|NRT|standard|std|(neg|pos) ctrl)\W*\d*", "Omit": "true"},
        control_wells="NTC|H2O|water|blank",
        replicates=True,
    ),
    FileLayout(
        "droplet reader",
        signature=("Well", "Sample( description 1)?", "Target", "Positives"),
        sample=("Sample( description 1)?",),
        feature=("Target",),
        values={"Positives": "copies"},
        control_wells="NTC|H2O|water|blank",
        replicates=True,
    ),
    FileLayout(
        "Olink, long",
        signature=("Sample ID", "Olink ID", "Assay", "NPX|Quantified value|Ct"),
        sample=("Sample ID",),
        feature=("Assay",),
        qualifier="Olink ID",
        values={"NPX": "log", "Quantified value": "intensity", "Ct": "ct"},
        well_type="Sample Type",
        per_panel=_PLATE_OR_QC,
        controls=_OLINK_CONTROLS,
        control_wells=_OLINK_WELLS,
    ),
    FileLayout(
        "Olink, wide",
        signature=("Assay", "Olink ID"),
        turned=True,
        feature=("Assay",),
        qualifier="Olink ID",
        assay="log",
        units={"Quantified.*|[pnf]g mL": "intensity", "Ct( data)?": "ct"},
        annotation="Panel.*|Uniprot.*|Unit|(Max |Plate )?LOD|[LU]LOQ|Lowest quantifiable level"
        "|Missing Data freq|Normali[sz]ation|Assay warning",
        controls=_OLINK_CONTROLS,
        control_wells=_OLINK_WELLS,
    ),
    FileLayout(
        "NanoString RCC",
        signature=(_CODE_CLASS, "Name", "Count"),
        file="rcc",
        one_sample=True,
        feature=("Name",),
        values={"Count": "counts"},
        controls=_NANOSTRING_CONTROLS,
    ),
    FileLayout(
        "NanoString or nSolver",
        signature=(_CODE_CLASS, "(Probe |Gene )?Name|Accession|Avg Count"),
        feature=("(Probe |Gene )?Name",),
        annotation="Accession.*|Annotation|(Avg|Min|Max) Count|X? Samples above Threshold|X? CV"
        "|St d? Dev( of Counts)?|NS Probe ID|Analyte Type|Species Name|Positive Flag"
        "|Target Sequence|Comments",
        controls=_NANOSTRING_CONTROLS,
    ),
    FileLayout(
        "regions",
        signature=_REGION,
        region=_REGION,
        annotation="score",
    ),
)
