"""Running SQL through the Athena API."""

from support.server import KEY_ID, SECRET, eventually, unique


class QueryError(Exception):
    def __init__(self, status):
        super().__init__(status.get("StateChangeReason"))
        self.status = status


class Lake:
    """A table bucket with the namespace `app`, and a bucket for files and results."""

    def __init__(self, server):
        self.server = server
        self.name = unique("lake-")
        self.catalog = f"s3tablescatalog/{self.name}"
        self.output = f"s3://{self.name}/results/"
        self.athena = server.client("athena")
        self.s3 = server.client("s3")
        self.s3.create_bucket(Bucket=self.name)
        tables = server.client("s3tables")
        self.arn = tables.create_table_bucket(name=self.name)["arn"]
        tables.create_namespace(tableBucketARN=self.arn, namespace=["app"])

    def sign_in(self, keys=(KEY_ID, SECRET)):
        self.athena = self.server.client("athena", keys=keys)

    def start(self, sql, **options):
        options.setdefault("QueryExecutionContext", {"Catalog": self.catalog, "Database": "app"})
        options.setdefault("ResultConfiguration", {"OutputLocation": self.output})
        return self.athena.start_query_execution(QueryString=sql, **options)["QueryExecutionId"]

    def wait(self, query_id, states=("SUCCEEDED", "FAILED", "CANCELLED")):
        def reached():
            found = self.athena.get_query_execution(QueryExecutionId=query_id)["QueryExecution"]
            return found if found["Status"]["State"] in states else None

        return eventually(reached, timeout=240)

    def run(self, sql, **options):
        execution = self.wait(self.start(sql, **options))
        if execution["Status"]["State"] != "SUCCEEDED":
            raise QueryError(execution["Status"])
        return execution

    def results(self, execution, **options):
        return self.athena.get_query_results(
            QueryExecutionId=execution["QueryExecutionId"], **options
        )

    def rows(self, sql, **options):
        """The first page's values, without a SELECT's header."""
        execution = self.run(sql, **options)
        rows = values(self.results(execution))
        return rows[1:] if execution["SubstatementType"] == "SELECT" else rows

    def change(self, sql):
        return self.results(self.run(sql))["UpdateCount"]

    def put(self, key, body):
        self.s3.put_object(Bucket=self.name, Key=key, Body=body)

    def external(self, name, columns, clauses=None):
        """Defines a table over the folder `name`, and returns its full name."""
        table = f"awsdatacatalog.default.{name}_{self.name[5:]}"
        clauses = clauses or JSON_SERDE
        self.run(
            f"CREATE EXTERNAL TABLE {table} ({columns}) {clauses}"
            f" LOCATION 's3://{self.name}/{name}/'"
        )
        return table


JSON_SERDE = "ROW FORMAT SERDE 'org.openx.data.jsonserde.JsonSerDe'"


def values(page):
    return [[v.get("VarCharValue") for v in row["Data"]] for row in page["ResultSet"]["Rows"]]
