"""Where DuckDB would silently answer otherwise than Athena, and what a query may name."""

import pytest
from botocore.exceptions import ClientError

from support.access import Role, User, allow, session_keys, trust
from support.athena import Lake, QueryError


@pytest.fixture(scope="module")
def lake(server):
    return Lake(server)


def test_casts_and_functions(lake):
    cases = {
        "CAST(2.5 AS integer)": "3",
        "CAST(-0.5 AS bigint)": "-1",
        "CAST(9007199254740993 AS bigint)": "9007199254740993",
        "CAST('12' AS integer)": "12",
        "CAST(NULL AS integer)": None,
        "TRY_CAST('x' AS integer)": None,
        """CAST(json_extract('{"a": "x"}', '$.a') AS varchar)""": "x",
        "CAST(TIMESTAMP '2020-01-01 10:00:00' AS varchar)": "2020-01-01 10:00:00.000",
        "CAST(DATE '2020-01-01' AS varchar)": "2020-01-01",
        "CAST('not JSON' AS varchar(3))": "not",
        "CAST(NULL AS varchar)": None,
        "transform(ARRAY[1, 2], x -> CAST(x AS varchar) || 'a')": "[1a, 2a]",
        "1.0 / 0": "Infinity",
        "-1 / 0.0": "-Infinity",
        "7 / NULL": None,
        "86400000 / 1000 / 60 / 60 / 24": "1",
        "extract(dow FROM DATE '2024-01-28')": "7",
        "extract(day_of_year FROM DATE '2024-02-01')": "32",
        "substr('hello', 0, 2)": "",
        "substring('hello', -9)": "",
        "substr('hello', -3, 2)": "ll",
        "substring('hello' FROM 2 FOR 3)": "ell",
        "format('%s-%03d', 'a', 7)": "a-007",
        "to_hex(md5(to_utf8('a')))": "0CC175B9C0F1B6A831C399E269772661",
        "array_position(ARRAY[1, 2], 5)": "0",
        "array_distinct(ARRAY[3, 1, NULL, 3, NULL, 2])": "[3, 1, null, 2]",
        "repeat('a', 2)": "[a, a]",
        "hour(timezone('Asia/Tokyo', CAST(DATE '2024-01-01' AS timestamp with time zone)))": "9",
    }
    (row,) = lake.rows("SELECT " + ", ".join(cases))
    assert dict(zip(cases, row, strict=True)) == cases


def test_they_also_take_aggregates_and_group_keys(lake):
    assert lake.rows(
        "SELECT CAST(n / 2 AS varchar), CAST(avg(n) AS integer), CAST(count(*) AS varchar),"
        " array_distinct(array_agg(n)), sum(n) / count(*), CAST((SELECT 7) AS varchar)"
        " FROM (VALUES 2, 3) t(n) GROUP BY CAST(n / 2 AS varchar)"
    ) == [["1", "3", "2", "[2, 3]", "2", "7"]]


def test_a_decimal_is_not_divided_by_zero(lake):
    with pytest.raises(QueryError, match="DIVISION_BY_ZERO"):
        lake.run("SELECT DECIMAL '1.5' / DECIMAL '0.00'")


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT now() AT TIME ZONE 'Asia/Tokyo'", "AT TIME ZONE"),
        ("SELECT * FROM (SELECT 1) values (a), range(1)", "not reserved|only table function"),
        ("SELECT 1 FROM " + ", ".join(f"t{n}" for n in range(101)), "100 different tables"),
    ],
    ids=["zone", "values", "tables"],
)
def test_refusals(lake, sql, cause):
    with pytest.raises(ClientError, match=cause):
        lake.start(sql)


def test_a_table_that_is_named_often_counts_once(lake):
    lake.put("one/rows.json", b'{"n": 1}')
    table = lake.external("one", "n int")
    parts = " UNION ALL ".join([f"SELECT n FROM {table}"] * 101)
    assert lake.rows(f"SELECT sum(n) FROM ({parts})") == [["101"]]


def test_a_kept_result_is_not_shared_among_a_roles_sessions(server):
    user = User(server)
    role = Role(server, allow("athena:*"), trusting=trust({"AWS": user.arn}))
    lake = Lake(server)

    def become(name):
        session = user.client("sts").assume_role(RoleArn=role.arn, RoleSessionName=name)
        lake.sign_in(session_keys(session))

    become("ana")
    execution = lake.run("SELECT 1", ResultConfiguration={})
    become("ben")
    with pytest.raises(ClientError, match="may not read"):
        lake.results(execution)
    become("ana")
    assert len(lake.results(execution)["ResultSet"]["Rows"]) == 2
