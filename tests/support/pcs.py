"""A few ICD-10-PCS tables, cut down and written out in the layout of CMS's XML."""

from xml.sax.saxutils import escape

APPROACHES = {
    "0": "Open",
    "3": "Percutaneous",
    "4": "Percutaneous Endoscopic",
    "7": "Via Natural or Artificial Opening",
    "8": "Via Natural or Artificial Opening Endoscopic",
    "X": "External",
}
SYSTEMS = {
    "02": "Heart and Great Vessels",
    "0D": "Gastrointestinal System",
    "0F": "Hepatobiliary System and Pancreas",
    "0S": "Lower Joints",
    "0U": "Female Reproductive System",
    "0Y": "Anatomical Regions, Lower Extremities",
}
OPERATIONS = {
    "1": "Bypass",
    "B": "Excision",
    "J": "Inspection",
    "Q": "Repair",
    "R": "Replacement",
    "T": "Resection",
    "U": "Supplement",
}
BOWEL = "6 Stomach; J Appendix; K Ascending Colon; N Sigmoid Colon"
GROINS = "5 Inguinal Region, Right; 6 Inguinal Region, Left; A Inguinal Region, Bilateral"
NO_DEVICE, NO_QUALIFIER = "Z No Device", "Z No Qualifier"
CORONARIES = "0 Coronary Artery, One Artery; 1 Coronary Artery, Two Arteries"
ROWS = {
    "021": [
        (CORONARIES, "0", "9 Autologous Venous Tissue", "W Aorta"),
        (CORONARIES, "0", NO_DEVICE, "9 Internal Mammary, Left"),
    ],
    "0DB": [(BOWEL, "0348", NO_DEVICE, "X Diagnostic; Z No Qualifier")],
    "0DJ": [("0 Upper Intestinal Tract; 6 Stomach; D Lower Intestinal Tract", "048", NO_DEVICE, NO_QUALIFIER)],
    "0DT": [(BOWEL, "04", NO_DEVICE, NO_QUALIFIER)],
    "0FT": [
        ("0 Liver; 4 Gallbladder", "0", NO_DEVICE, NO_QUALIFIER),
        ("0 Liver; 4 Gallbladder", "4", NO_DEVICE, "G Hand-Assisted; Z No Qualifier"),
    ],
    "0SR": [
        (
            "C Knee Joint, Right; D Knee Joint, Left",
            "0",
            "J Synthetic Substitute",
            "9 Cemented; A Uncemented; Z No Qualifier",
        )
    ],
    "0UT": [("0 Ovary, Right; 1 Ovary, Left; 2 Ovaries, Bilateral; 9 Uterus", "047", NO_DEVICE, NO_QUALIFIER)],
    "0YQ": [(GROINS, "04", NO_DEVICE, NO_QUALIFIER)],
    "0YU": [(GROINS, "04", "J Synthetic Substitute", NO_QUALIFIER)],
}
VENTILATION = "3 Less than 24 Consecutive Hours; 4 24-96 Consecutive Hours; 5 Greater than 96 Consecutive Hours"


def _axis(position, title, values):
    labels = (f'<label code="{each[0]}">{escape(each[2:])}</label>' for each in values.split("; "))
    return f'<axis pos="{position}"><title>{title}</title>{"".join(labels)}</axis>'


def _table(head, rows, titles=("Body Part", "Approach", "Device", "Qualifier")):
    axes = "".join(
        _axis(at, *pair) for at, pair in enumerate(zip(("Section", "Body System", "Operation"), head, strict=True), 1)
    )
    body = ("".join(_axis(at, *pair) for at, pair in enumerate(zip(titles, row, strict=True), 4)) for row in rows)
    return f"<pcsTable>{axes}{''.join(f'<pcsRow>{row}</pcsRow>' for row in body)}</pcsTable>"


def tables(year=2026):
    surgical = (
        _table(
            ("0 Medical and Surgical", f"{code[1]} {SYSTEMS[code[:2]]}", f"{code[2]} {OPERATIONS[code[2]]}"),
            [(parts, "; ".join(f"{way} {APPROACHES[way]}" for way in ways), *rest) for parts, ways, *rest in rows],
        )
        for code, rows in ROWS.items()
    )
    support = _table(
        ("5 Extracorporeal or Systemic Assistance and Performance", "A Physiological Systems", "1 Performance"),
        [("9 Respiratory", VENTILATION, "5 Ventilation", NO_QUALIFIER)],
        ("Body System", "Duration", "Function", "Qualifier"),
    )
    return f"<ICD10PCS.tabular><version>{year}</version>{''.join(surgical)}{support}</ICD10PCS.tabular>"


INDEX = """<ICD10PCS.index><version>2025</version><letter><title>Q</title>
<mainTerm><title>Quillfeather operation</title>
  <term level="1"><see>Resection, Liver<codes>0FT0</codes></see></term>
  <term level="1"><title>Gastric</title><code>0DT60ZZ</code></term>
</mainTerm></letter></ICD10PCS.index>"""

DEFINITIONS = """<ICD10PCS.definitions><version>2026</version><section code="0"><axis pos="4"><title>Body Part</title>
<terms><title>Appendix</title><includes>Vermiform appendix</includes></terms>
</axis></section></ICD10PCS.definitions>"""


def write_files(folder):
    """Under names that tell nothing."""
    paths = [folder / name for name in ("a.xml", "b", "c.txt")]
    for path, content in zip(paths, (tables(), INDEX, DEFINITIONS), strict=True):
        path.write_text(content)
    return paths
