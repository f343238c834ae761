"""A few of CMS's rows, in its layouts."""

import zipfile

import pytest
from support.homes import home_beside

from treecoder.ontology.releases import add_release

TITLES = """0389 Unspecified septicemia
07989 Other specified viral infection
25000 Diabetes mellitus without mention of complication, type II or unspecified type, not stated as uncontrolled
25002 Diabetes mellitus without mention of complication, type II or unspecified type, uncontrolled
25040 Diabetes with renal manifestations, type II or unspecified type, not stated as uncontrolled
25042 Diabetes with renal manifestations, type II or unspecified type, uncontrolled
3051 Tobacco use disorder
38600 Ménière's disease, unspecified
4010 Malignant essential hypertension
4011 Benign essential hypertension
4019 Unspecified essential hypertension
49300 Extrinsic asthma, unspecified
49310 Intrinsic asthma, unspecified
49390 Asthma, unspecified type, unspecified
5362 Persistent vomiting
591 Hydronephrosis
5920 Calculus of kidney
5921 Calculus of ureter
6259 Unspecified symptom associated with female genital organs
64881 Abnormal glucose tolerance of mother, delivered, with or without mention of antepartum condition
64883 Abnormal glucose tolerance of mother, antepartum condition or complication
7242 Lumbago
78552 Septic shock
7862 Cough
78703 Vomiting alone
78909 Abdominal pain, other specified site
99591 Sepsis
99592 Severe sepsis
E8889 Unspecified fall
V270 Outcome of delivery, single liveborn
V698 Other problems related to lifestyle"""
PROCEDURE_TITLES = """282 Tonsillectomy without adenoidectomy
283 Tonsillectomy with adenoidectomy
286 Adenoidectomy without tonsillectomy
4701 Laparoscopic appendectomy
4711 Laparoscopic incidental appendectomy
8154 Total knee replacement"""
FROM_ICD10 = """A419 0389 10111; A419 99591 10112; E119 25000 10000; E1122 25040 10000; E1165 25080 10000
I10 4010 10000; I10 4011 10000; I10 4019 10000; J4520 49300 10000; J4520 49310 10000; M545 7242 00000
N132 591 10111; N132 5920 10112; N132 5921 10112; O24419 64881 10000; O24419 64883 10000; R05 7862 00000
R102 6259 10000; R1110 5362 10000; R1110 78703 10000; R6521 78552 10111; R6521 99592 10112; W19XXXA E8889 10000
W19XXXD E8889 10000; Z370 V270 00000; Z3A30 NoDx 11000; Z720 V698 10000; F17210 3051 10000"""
TO_ICD10 = "4019 I10 10000; 7862 R05 00000; 38600 H8109 10000; 78703 R1110 10000; V698 Z728 10000; E8889 NoDx 11000"
TO_PCS = """282 0CTPXZZ 10000; 283 0CTPXZZ 10111; 283 0CTQXZZ 10112; 286 0CTQXZZ 10000; 4701 0DTJ4ZZ 10000
4711 0DTJ4ZZ 10000; 8154 0SRC0JZ 10000; 0016 NoPCS 11000"""
PCS_CODES = "0CTPXZZ 0CTQXZZ 0DTJ4ZZ 0SRC0J9 0SRC0JZ XW033E5"


def rows(listed):
    return [row.split() for row in listed.replace("\n", ";").split(";")]


def gem(listed, widths):
    return "".join(f"{source:{widths[0]}} {target:{widths[1]}} {flags}\r\n" for source, target, flags in rows(listed))


def titles(listed, width):
    return "".join(f"{code:{width}} {title}\n" for code, title in (row.split(" ", 1) for row in listed.splitlines()))


def pcs_table(code):
    axes = [f'<axis pos="{at}"><label code="{value}">{value}</label></axis>' for at, value in enumerate(code, 1)]
    return f"<pcsTable>{''.join(axes[:3])}<pcsRow>{''.join(axes[3:])}</pcsRow></pcsTable>"


def write_files(folder):
    """Each under a name that says nothing of it, and all of them in a zip."""
    tables = "".join(map(pcs_table, PCS_CODES.split()))
    contents = {
        "titles": titles(TITLES, 5),
        "short titles": titles("4019 Hypertension NOS\nV270 Deliver-single liveborn", 5),
        "procedure titles": titles(PROCEDURE_TITLES, 4),
        "from icd10": gem(FROM_ICD10, (7, 5)),
        "to icd10": gem(TO_ICD10, (5, 7)),
        "to pcs": "icd9,pcs,flags\n" + "\n".join(map(",".join, rows(TO_PCS))),
        "pcs": f"<ICD10PCS.tabular><version>2026</version>{tables}</ICD10PCS.tabular>",
    }
    files = {name: folder / f"file-{at}" for at, name in enumerate(contents)}
    for name, content in contents.items():
        files[name].write_bytes(content.encode("latin-1"))
    with zipfile.ZipFile(folder / "all", "w") as archive:
        archive.writestr("guide.pdf", "%PDF")
        archive.writestr("readme.txt", "2018 General Equivalence Mappings\nRead the guide first.")
        for name, path in files.items():
            archive.write(path, path.name + ".xml" * (name == "pcs"))
    return files | {"zip": folder / "all"}


@pytest.fixture
def cms_files(empty_cache, tmp_path):
    """The files, with a home that has none of them yet."""
    return write_files(tmp_path)


@pytest.fixture(scope="session")
def icd9_home(home, tmp_path_factory):
    """One for all the tests, since each home's releases are loaded anew and stay in memory."""
    own = home_beside(home, tmp_path_factory.mktemp("home"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TREECODER_HOME", str(own))
        add_release([write_files(tmp_path_factory.mktemp("cms"))["zip"]])
    return own


@pytest.fixture
def icd9(icd9_home, monkeypatch):
    monkeypatch.setenv("TREECODER_HOME", str(icd9_home))
