"""Code a Parquet file with columns `id` and `text` on Ray, and count the codes (extras `ray` and `pandas`).

python examples/ray_data.py notes.parquet
"""

import sys

import ray

from treecoder import Result, to_pandas
from treecoder.runs.cluster import code_dataset

coded = code_dataset(ray.data.read_parquet(sys.argv[1]), profile="outpatient")
table = to_pandas(Result.model_validate_json(row["result"]) for row in coded.iter_rows())
print(table.value_counts(["code", "description"]))
print("Failed:", table.loc[~table["complete"], "id"].tolist())
