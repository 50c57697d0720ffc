"""The JVM tools of the interop tests, installed on first use."""

import functools
import os
import subprocess
import sys

from support.paths import ROOT, TOOLS
from support.server import unique


@functools.cache
def jars(name):
    """The dependencies of tests/interop/NAME/pom.xml."""
    subprocess.run([ROOT / "scripts" / "install-interop", name], check=True)
    return sorted(str(path) for path in (TOOLS / "jars" / name).glob("*.jar"))


def start_spark(folder):
    class_path = os.pathsep.join(jars("spark"))
    sys.path.append(str(TOOLS / "pyspark"))
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.extraClassPath": class_path,
        # The runs are short, so the optimising compiler would cost more than it saves.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.warehouse.dir": str(folder),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    return SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()


def attach(spark, warehouse, **properties):
    """Makes a Spark catalog of a Warehouse, and returns its name."""
    name = unique("lake")
    settings = warehouse.java_properties() | {"type": "rest", "cache-enabled": "false"}
    spark.conf.set(f"spark.sql.catalog.{name}", "org.apache.iceberg.spark.SparkCatalog")
    for key, value in (settings | properties).items():
        spark.conf.set(f"spark.sql.catalog.{name}.{key}", value)
    return name
