#!/usr/bin/env bash
# A device writes rows straight to a table, which it makes and then extends. The arguments name a
# table that does not exist yet, as they would for `calve write`:
#
#     examples/device.sh lake.plant.readings
#     examples/device.sh plant.readings --table-bucket-arn ARN
#     examples/device.sh plant.readings --catalog http://localhost:8181
set -euo pipefail
calve="${CALVE:-calve}"
exec 2>&1

echo "== With create off, a missing table is an error"
if echo '{"temp": 20.5}' | "$calve" write "$@" --create off; then
    exit 1
fi

echo "== By default the namespace and the table are made. A null makes no column"
echo '{"temp": 20.5, "line": "a", "ok": null}' | "$calve" write "$@"

echo "== Without update, a new key is dropped with a warning"
echo '{"temp": 19, "line": "c", "ok": true}' | "$calve" write "$@"

echo "== With update, it becomes a column"
echo '[{"temp": 21.5, "line": "b"}, {"ok": false}]' | "$calve" write "$@" --create update

echo "== The rows"
"$calve" scan "$@"
