"""Pipelines, made and fed through Calve's own routes."""

from support.channels import encode
from support.readers import rest_catalog
from support.server import unique


class Feed:
    """A pipeline to its default table, which delivers only when it is flushed."""

    def __init__(self, server, name=None, **members):
        self.server = server
        self.name = name or unique()
        members = {"name": self.name, "freshnessSeconds": 900} | members
        self.made = self._post("pipelines", members)
        self.table_path = "/tables/" + self.made["table"].replace(".", "/")

    def _post(self, route, body):
        reply = self.server.request("POST", f"/_calve/v1/{route}", body)
        assert reply.status == 200, reply.body
        return reply.json()

    def put(self, *rows, flush=True):
        """Puts dicts as JSON and bytes as they are."""
        self._post(f"streams/{self.name}/records", b"\n".join(map(encode, rows)))
        if flush:
            self._post("flush", {"channel": self.name})
        return self

    def table(self):
        bucket, *name = self.made["table"].split(".")
        return rest_catalog(self.server, bucket).load_table(tuple(name))

    def rows(self):
        return self.table().scan().to_arrow().to_pylist()
