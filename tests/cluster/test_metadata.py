"""The metadata on PostgreSQL, through outages and a bad network."""

import os
import subprocess

from support.cluster import Database, shared
from support.paths import driver


def test_the_unit_tests_of_the_metadata_pass_on_postgres():
    url = Database(shared().postgres).url()
    program = driver("store_meta_meta_test")
    subprocess.run([program], env=os.environ | {"CALVE_TEST_META": url}, check=True)
