"""The items of TRIPOD+AI, STARD and REMARK, and where a report answers each.

Numbers follow the published lists; the topics are in our own short words.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Item:
    """One item of a reporting guideline.

    ``places`` are sections or figures' stems, of which those on the page are named.

    ``rest`` is what is left to the authors even then. An item is ``only`` for the "development"
    or the "validation" of a model, or for both if that is empty.
    """

    number: str
    topic: str
    places: tuple[str, ...] = ()
    rest: str = ""
    only: str = ""


@dataclass(frozen=True)
class Guideline:
    name: str
    source: str
    items: tuple[Item, ...]


DEVELOPMENT = "development"
VALIDATION = "validation"

_ANSWER = ("Answer",)
_METHODS = ("Methods",)
_WHO = ("Participants",)
_FLOW = ("What was left out", "Participants")
_SIZE = ("Was the cohort large enough?",)
_MARKERS = ("The markers", "The markers in both cohorts", "Feature by feature")
_MODEL = ("Building the test",)
_SUBGROUPS = ("Subgroups",)
_PERFORMANCE = ("Performance",)

TRIPOD_AI = Guideline(
    "TRIPOD+AI",
    "for prediction models (BMJ 2024, doi:10.1136/bmj-2023-078378)",
    (
        Item("1", "Title"),
        Item("2", "Abstract", _ANSWER, "The text"),
        Item("3a", "Clinical context and rationale"),
        Item("3b", "Target population, purpose and users"),
        Item("3c", "Known health inequalities"),
        Item("4", "Objectives"),
        Item("5a", "Sources of the data", ("Repeat this run",), "Design and representativeness"),
        Item("5b", "Dates of recruitment and follow-up"),
        Item("6a", "Setting and centres"),
        Item("6b", "Eligibility"),
        Item("6c", "Treatments"),
        Item("7", "Preparation and quality control", _METHODS, "All that came before the files"),
        Item("8a", "The outcome and its time horizon", _METHODS, "How and when it was assessed"),
        Item("8b", "Who assessed the outcome"),
        Item("8c", "Blinding of the outcome's assessment"),
        Item("9a", "Choice of candidate predictors", _METHODS, "Any earlier choice", DEVELOPMENT),
        Item("9b", "The predictors", _MARKERS[:2], "How and when they were measured"),
        Item("9c", "Who assessed the predictors"),
        Item("10", "Sample size", _SIZE, "How it was planned"),
        Item("11", "Missing data", (*_METHODS, *_FLOW), "Why values are missing"),
        Item("12a", "How the data were split", _METHODS, only=DEVELOPMENT),
        Item("12b", "How predictors were scaled", _METHODS, only=DEVELOPMENT),
        Item("12c", "The model, its tuning and internal validation", _METHODS, only=DEVELOPMENT),
        Item(
            "12d", "Handling of centres and other clusters", (*_SUBGROUPS, "Studies and clusters")
        ),
        Item("12e", "Measures of performance", (*_METHODS, *_PERFORMANCE)),
        Item("12f", "Method of any updating of the model", only=VALIDATION),
        Item("12g", "How predictions were calculated", _METHODS, only=VALIDATION),
        Item("13", "Class imbalance", _METHODS),
        Item("14", "Fairness", _SUBGROUPS, "Other groups that matter, and what was done"),
        Item("15", "The model's output and thresholds", (*_MODEL, *_METHODS), only=DEVELOPMENT),
        Item("16", "Differences between training and test data"),
        Item("17", "Ethical approval and consent"),
        Item("18a", "Funding"),
        Item("18b", "Conflicts of interest"),
        Item("18c", "Protocol"),
        Item("18d", "Registration"),
        Item("18e", "Availability of the data"),
        Item("18f", "Availability of the code", ("Repeat this run",), "Where to get it"),
        Item("19", "Involvement of patients and the public"),
        Item("20a", "Flow of participants", _FLOW, "Those who never reached the files"),
        Item("20b", "Characteristics and missing values", _WHO, "What the sheet does not hold"),
        Item("20c", "Comparison with the training data", _MARKERS[1:2], "Demographics", VALIDATION),
        Item("21", "Participants and events in each analysis", (*_WHO, *_METHODS)),
        Item("22", "The full model", _MODEL, "Publish model.json", DEVELOPMENT),
        Item("23a", "Performance with intervals", (*_PERFORMANCE, "calibration", *_SUBGROUPS)),
        Item("23b", "Performance across clusters", _SUBGROUPS),
        Item("24", "Results of any updating", only=VALIDATION),
        Item("25", "Interpretation"),
        Item("26", "Limitations", _ANSWER, "Those of the design"),
        Item("27a", "Poor or missing inputs in use", only=DEVELOPMENT),
        Item("27b", "What users must do and know", only=DEVELOPMENT),
        Item("27c", "Next steps"),
    ),
)

STARD = Guideline(
    "STARD",
    "for studies of diagnostic accuracy (BMJ 2015, doi:10.1136/bmj.h5527)",
    (
        Item("1", "Title"),
        Item("2", "Abstract", _ANSWER, "The text"),
        Item("3", "Background and the test's intended role"),
        Item("4", "Objectives and hypotheses"),
        Item("5", "Prospective or retrospective design"),
        Item("6", "Eligibility"),
        Item("7", "How participants were identified"),
        Item("8", "Setting and dates"),
        Item("9", "Consecutive, random or convenience series"),
        Item("10a", "The test, in enough detail to repeat it", (*_MODEL, *_METHODS), "The assay"),
        Item("10b", "The reference standard"),
        Item("11", "Why that reference standard"),
        Item("12a", "The test's cut-off", (*_MODEL, *_METHODS), "Whether it was prespecified"),
        Item("12b", "The reference standard's cut-off"),
        Item("13a", "Blinding of those who ran the test"),
        Item("13b", "Blinding of those who made the diagnosis"),
        Item("14", "How accuracy was estimated", _METHODS),
        Item("15", "Indeterminate results", _FLOW[:1], "Those of the reference standard"),
        Item("16", "Missing data", (*_METHODS, *_FLOW)),
        Item("17", "Variation in accuracy", _SUBGROUPS, "Which analyses were prespecified"),
        Item("18", "Sample size", _SIZE, "The size that was intended"),
        Item("19", "Flow of participants", _FLOW[:1], "A diagram, from recruitment on"),
        Item("20", "Baseline characteristics", _WHO, "What the sheet does not hold"),
        Item("21a", "Severity of disease in the cases", _WHO, "Stage, if the sheet lacks it"),
        Item("21b", "Other diagnoses in the controls"),
        Item("22", "Time between the test and the diagnosis"),
        Item("23", "Test results against the diagnosis", ("confusion",)),
        Item("24", "Accuracy with intervals", _PERFORMANCE),
        Item("25", "Adverse events"),
        Item("26", "Limitations", _ANSWER, "Those of the design"),
        Item("27", "Implications for practice"),
        Item("28", "Registration"),
        Item("29", "Protocol"),
        Item("30", "Funding"),
    ),
)

REMARK = Guideline(
    "REMARK",
    "for prognostic tumour markers (McShane and others 2005; Altman and others 2012)",
    (
        Item("1", "The markers, objectives and hypotheses", _MARKERS, "Objectives and hypotheses"),
        Item("2", "The patients", _WHO, "Their source and eligibility"),
        Item("3", "Treatments"),
        Item("4", "Specimens and their storage"),
        Item("5", "The assay and its blinding"),
        Item("6", "Selection of cases, dates and follow-up", _WHO, "Selection and dates"),
        Item("7", "The endpoints", _METHODS, "Their clinical definitions"),
        Item("8", "Candidate variables", (*_METHODS, "Other columns")),
        Item("9", "Sample size", _SIZE, "How it was planned"),
        Item("10", "Statistical methods", _METHODS),
        Item("11", "Handling of marker values and cut-offs", (*_METHODS, *_MODEL)),
        Item("12", "Flow of patients, and their events", _FLOW),
        Item("13", "Characteristics and missing values", _WHO, "What the sheet does not hold"),
        Item("14", "The markers against standard prognostic factors"),
        Item("15", "The markers alone against the outcome", ("kaplan-meier", "Feature by feature")),
        Item("16", "Multivariable effects with intervals", ("forest",)),
        Item("17", "Effects beside standard factors", ("forest",), "Name them in --covariates"),
        Item("18", "Checks and internal validation", ("Chance and stability", "calibration")),
        Item("19", "Interpretation and limitations", _ANSWER, "The discussion"),
        Item("20", "Implications"),
    ),
)
