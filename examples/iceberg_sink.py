"""A third-party Iceberg sink: PyIceberg writes to a table bucket, with no storage settings.

    eval "$(calve env)"
    aws s3tables create-table-bucket --name lake
    python examples/iceberg_sink.py arn:aws:s3tables:us-east-1:123456789012:bucket/lake

Needs: pip install boto3 'pyiceberg[pyarrow]'
"""

import os
import sys

import pyarrow as pa
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.types import StringType

bucket_arn = sys.argv[1]

# The keys come from the environment. The catalog supplies all that is needed to reach the files.
catalog = RestCatalog(
    "calve",
    **{
        "uri": os.environ["AWS_ENDPOINT_URL"] + "/iceberg",
        "warehouse": bucket_arn,
        "rest.sigv4-enabled": "true",
        "rest.signing-name": "s3tables",
        "rest.signing-region": bucket_arn.split(":")[3],
    },
)
print("namespaces:", catalog.list_namespaces())

readings = pa.table({"sensor": ["a", "b"], "temperature": [20.5, 21.0]})
catalog.create_namespace_if_not_exists("plant")
table = catalog.create_table("plant.readings", readings.schema, properties={"owner": "sink"})
table.append(readings)

with table.update_schema() as update:
    update.add_column("line", StringType())
table.append(pa.table({"sensor": ["c"], "temperature": [19.5], "line": ["north"]}))

for row in table.scan().to_arrow().sort_by("sensor").to_pylist():
    print(row)

catalog.purge_table("plant.readings")
print("tables:", catalog.list_tables("plant"))
