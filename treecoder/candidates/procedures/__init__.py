"""Where a note's words suggest entering ICD-10-PCS."""
