"""PLM-ICD (Huang et al. 2022), the supervised baseline. Training and predicting need the `train` extra."""
