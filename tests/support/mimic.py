"""A made-up MIMIC-IV and MIMIC-III, in PhysioNet's layouts."""

import gzip

DISCHARGE = """note_id,subject_id,hadm_id,note_type,note_seq,charttime,storetime,text
1-DS-1,1,21,DS,1,2180-05-07 00:00:00,2180-05-09 15:26:00," \nChronic kidney disease, stage 3a."
1-DS-2,1,22,DS,2,2181-05-07 00:00:00,2181-05-09 15:26:00,Asthma.
1-AD-1,1,21,AD,1,2180-05-07 00:00:00,2180-05-10 15:26:00,Also hypertension.
2-DS-1,2,23,DS,1,2150-01-07 00:00:00,2150-01-09 15:26:00,Gout.
"""
DIAGNOSES = """subject_id,hadm_id,seq_num,icd_code,icd_version
1,21,10,I10    ,10
1,21,2,N183,10
1,22,1,J45909,10
2,23,1,2749,9
2,23,2,V5866,9
3,24,1,E872,10
"""
PROCEDURES = """subject_id,hadm_id,seq_num,chartdate,icd_code,icd_version
1,21,2,2180-05-07,0210093,10
1,21,1,2180-05-07,5A1D70Z,10
2,23,1,2150-01-07,8191,9
"""
MIMIC_III = {
    "NOTEEVENTS.csv.gz": """\
"ROW_ID","SUBJECT_ID","HADM_ID","CHARTDATE","CHARTTIME","STORETIME","CATEGORY","DESCRIPTION","CGID","ISERROR","TEXT"
1,1,31,2151-08-04,,,"Discharge summary","Report",,,"Valve disease.
Bypass was done."
2,2,32,2118-06-14,,,"Discharge summary","Report",,,"Depression."
3,3,33,2119-05-25,,,"Discharge summary","Report",,,"A fall."
4,1,,2151-08-09,,,"ECG","Report",,,"Sinus rhythm."
5,4,34,2124-08-18,,,"Nursing","Report",,,"Slept well."
6,1,31,2151-08-05,,,"Discharge summary","Addendum",,,"Also hypertension."
""",
    "DIAGNOSES_ICD.csv.gz": """\
"ROW_ID","SUBJECT_ID","HADM_ID","SEQ_NUM","ICD9_CODE"
1,1,31,2,"4019"
2,1,31,1,"3961"
3,2,32,1,"311"
4,3,33,1,"E8889"
5,3,33,2,"V5866"
6,3,33,3,"E915"
7,3,33,4,"0389"
8,4,34,1,"4019"
9,5,35,,
""",
    "PROCEDURES_ICD.csv.gz": """\
"ROW_ID","SUBJECT_ID","HADM_ID","SEQ_NUM","ICD9_CODE"
1,1,31,2,"311"
2,1,31,1,"3961"
3,3,33,1,"0066"
""",
    "checksum_md5_zipped.txt": "0 NOTEEVENTS.csv.gz",
    "test_full_hadm_ids.csv": "31\n",
    "dev_full_hadm_ids.csv": "32\n",
    "train_full_hadm_ids.csv": "33\n",
}


def write_mimic(folder):
    tables = {"note/discharge": DISCHARGE, "hosp/diagnoses_icd": DIAGNOSES, "hosp/procedures_icd": PROCEDURES}
    for name, text in tables.items():
        path = folder / f"{name}.csv.gz"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(text.encode()))
    return folder


def write_mimic_iii(folder):
    """Admission 31 has 3961 as a diagnosis and as a procedure. Its addendum comes last, as in the real table."""
    folder.mkdir(exist_ok=True)
    for name, text in MIMIC_III.items():
        (folder / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return folder
