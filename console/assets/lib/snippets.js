// Programs to copy. They take keys from the environment, so that no secret is ever shown.
import { path } from "./http.js";
import { pythonString, shellWord, sparkName, sqlName, sqlString } from "./quoting.js";

/** @typedef {{endpoint: string, region: string}} Server */
/** @typedef {{name: string, purpose: string, code: string}} Snippet */

const SPARK_PACKAGES = ["iceberg-spark-runtime-4.1_2.13", "iceberg-aws-bundle"]
  .map((artifact) => `org.apache.iceberg:${artifact}:1.11.0`)
  .join(",");

/** @param {Server} server @param {string} stream @param {string} [record] @returns {Snippet[]} */
export function producerSnippets(
  { endpoint, region },
  stream,
  record = '{"message": "Put your own here"}',
) {
  const url = endpoint + path`/_calve/v1/streams/${stream}/records?region=${region}`;
  const curl = `curl --fail-with-body -u "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" \\
    --data-raw ${shellWord(record)} \\
    ${shellWord(url)}`;
  const boto3 = `import uuid

import boto3

kinesis = boto3.client(
    "kinesis", endpoint_url=${pythonString(endpoint)}, region_name=${pythonString(region)}
)
kinesis.put_record(
    StreamName=${pythonString(stream)},
    PartitionKey=str(uuid.uuid4()),
    Data=${pythonString(record)},
)`;
  return [
    { name: "curl", purpose: "Puts a record. The body may hold many, one to a line.", code: curl },
    { name: "boto3", purpose: "Puts a record, as any AWS SDK would.", code: boto3 },
  ];
}

/** @param {Server} server @param {import("./api.js").TableName} name @returns {Snippet[]} */
export function readerSnippets({ endpoint, region }, { bucket, namespace, table }) {
  const uri = `${endpoint}/iceberg`;
  const pyiceberg = `from pyiceberg.catalog import load_catalog

catalog = load_catalog("calve", **{
    "uri": ${pythonString(uri)},
    "warehouse": ${pythonString(bucket)},
    "rest.sigv4-enabled": "true",
    "rest.signing-name": "s3tables",
    "rest.signing-region": ${pythonString(region)},
})
table = catalog.load_table((${pythonString(namespace)}, ${pythonString(table)}))
print(table.scan(limit=10).to_arrow())`;

  const duckdb = `CREATE SECRET (TYPE s3, REGION ${sqlString(region)},
    KEY_ID getenv('AWS_ACCESS_KEY_ID'), SECRET getenv('AWS_SECRET_ACCESS_KEY'));
ATTACH ${sqlString(bucket)} AS lake (TYPE iceberg, ENDPOINT ${sqlString(uri)},
    AUTHORIZATION_TYPE 'sigv4', SIGV4_SERVICE 's3tables', SIGV4_REGION ${sqlString(region)});
SELECT * FROM lake.${sqlName(namespace, table)} LIMIT 10;`;

  const settings = [
    "=org.apache.iceberg.spark.SparkCatalog",
    ".type=rest",
    `.uri=${uri}`,
    `.warehouse=${bucket}`,
    ".rest.auth.type=sigv4",
    ".rest.signing-name=s3tables",
    `.rest.signing-region=${region}`,
  ];
  const spark = [
    `spark-sql --packages ${SPARK_PACKAGES}`,
    ...settings.map((setting) => `--conf ${shellWord(`spark.sql.catalog.lake${setting}`)}`),
    `-e ${shellWord(`SELECT * FROM lake.${sparkName(namespace, table)} LIMIT 10`)}`,
  ].join(" \\\n    ");

  return [
    { name: "PyIceberg", purpose: "Reads the table. It needs boto3 and pyarrow.", code: pyiceberg },
    { name: "DuckDB", purpose: "Reads the table, in DuckDB’s shell, 1.5 or later.", code: duckdb },
    { name: "Spark", purpose: "Reads the table, with Spark 4.1.", code: spark },
  ];
}
