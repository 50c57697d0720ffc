#!/usr/bin/env bash
# One stream, two destinations: an Iceberg table and gzipped JSON Lines, with the stock AWS CLI.
#
#     calve serve &
#     eval "$(calve env)"
#     examples/two-destinations.sh
#
# Every call is one that AWS takes too, but for `calve flush`, which saves waiting five minutes.
# The CLI must be new enough to know `aws kinesis create-channel`.
set -euo pipefail
: "${AWS_ENDPOINT_URL:?is not set. Point it at Calve with: eval \"\$(calve env)\"}"
export AWS_REGION=ap-northeast-1 AWS_DEFAULT_REGION=ap-northeast-1 AWS_DEFAULT_OUTPUT=text AWS_PAGER=
calve="${CALVE:-calve}"
work="$(mktemp -d)"
trap 'rm -r "$work"' EXIT

echo "== A stream, a table bucket, a bucket and a schema"
aws kinesis create-stream --stream-name events --stream-mode-details StreamMode=ON_DEMAND
stream=$(aws kinesis describe-stream-summary --stream-name events \
    --query StreamDescriptionSummary.StreamARN)
account=$(cut -d: -f5 <<<"$stream")
tables=$(aws s3tables create-table-bucket --name example-tables --query arn)
aws s3api create-bucket --bucket example-data \
    --create-bucket-configuration "LocationConstraint=$AWS_REGION" >/dev/null
aws glue create-registry --registry-name example >/dev/null
schema=$(aws glue create-schema --registry-id RegistryName=example --schema-name events \
    --data-format JSON --compatibility NONE --query SchemaArn \
    --schema-definition '{
        "type": "object", "required": ["event_time", "user_id", "action"],
        "properties": {
            "event_time": {"type": "string", "format": "date-time"}, "user_id": {"type": "string"},
            "action": {"type": "string"}, "latency_ms": {"type": "integer"}
        }
    }')
bucket='"BucketARN": "arn:aws:s3:::example-data", "ExpectedBucketOwner": "'$account'"'

echo "== A role for the channels"
role=$(aws iam create-role --role-name example-delivery --query Role.Arn \
    --assume-role-policy-document '{"Version": "2012-10-17", "Statement": [{
        "Effect": "Allow", "Principal": {"Service": "kinesis.amazonaws.com"}, "Action": "sts:AssumeRole",
        "Condition": {
            "StringEquals": {"aws:SourceAccount": "'"$account"'"},
            "ArnLike": {"aws:SourceArn": "arn:aws:kinesis:'"$AWS_REGION:$account"':channel/*"}
        }
    }]}')
aws iam put-role-policy --role-name example-delivery --policy-name deliver \
    --policy-document '{"Version": "2012-10-17", "Statement": [{
        "Effect": "Allow", "Resource": ["'"$tables"'", "'"$tables"'/table/*"],
        "Action": ["s3tables:GetTable", "s3tables:GetTableBucket", "s3tables:GetTableMetadataLocation",
            "s3tables:UpdateTableMetadataLocation", "s3tables:CreateTable", "s3tables:CreateNamespace",
            "s3tables:PutTableData", "s3tables:GetTableData", "s3tables:TagResource",
            "s3tables:PutTableRecordExpirationConfiguration"]
    }, {
        "Effect": "Allow", "Action": "glue:GetSchemaVersion",
        "Resource": ["arn:aws:glue:'"$AWS_REGION:$account"':registry/example", "'"$schema"'"]
    }, {
        "Effect": "Allow", "Resource": ["arn:aws:s3:::example-data", "arn:aws:s3:::example-data/*"],
        "Action": ["s3:ListBucket", "s3:ListBucketMultipartUploads", "s3:PutObject", "s3:UploadPart",
            "s3:AbortMultipartUpload"]
    }]}'

echo "== Two channels"
to_table=$(aws kinesis create-channel --channel-name to-table --service-execution-role-arn "$role" \
    --query ChannelDescription.ChannelARN --stream-configuration-list '[{
        "StreamARN": "'"$stream"'",
        "RecordConfiguration": {"RecordFormatType": "JSON", "GSRSchemaARN": "'"$schema"'"}
    }]' --s3-tables-destination-configuration '{
        "DeadLetterQueueS3Configuration": {'"$bucket"', "ErrorOutputPrefix": "dlq-tables/"},
        "S3TablesConfigurationList": [{
            "TableBucketARN": "'"$tables"'", "Namespace": "app", "TableName": "events",
            "CompressionType": "ZSTD",
            "PartitionSpec": {"PartitionFields": [{"Transform": "TIME_HOUR", "SourceName": "event_time"}]}
        }]
    }')
to_bucket=$(aws kinesis create-channel --channel-name to-bucket --service-execution-role-arn "$role" \
    --query ChannelDescription.ChannelARN --stream-configuration-list '[{
        "StreamARN": "'"$stream"'", "RecordConfiguration": {"RecordFormatType": "JSON"}
    }]' --s3-destination-configuration '{
        "DeadLetterQueueS3Configuration": {'"$bucket"', "ErrorOutputPrefix": "dlq-s3/"},
        "StorageConfiguration": {
            '"$bucket"', "CompressionType": "GZIP",
            "OutputKeyTemplate": "data/!{yyyy}/!{MM}/!{dd}/!{HH}/!{channel-name}!{extension}"
        }
    }')
aws kinesis list-channels --query 'ChannelSummaries[].[ChannelName, ChannelStatus]'
table=(--table-bucket-arn "$tables" --namespace app --name events)
aws s3tables get-table "${table[@]}" --query '[type, managedByService, warehouseLocation]'

echo "== 2,000 good records and two bad ones"
# Version 2 of the CLI takes blobs as base64 unless it is told otherwise.
put=(aws kinesis)
[[ "$(aws --version)" != aws-cli/2* ]] || put+=(--cli-binary-format raw-in-base64-out)
now=$(date -u +%Y-%m-%dT%H:%M:%SZ)
for first in 0 500 1000 1500; do
    for ((n = first; n < first + 500; n++)); do
        printf -v user '%04x' "$RANDOM"{,,,,,,,}{,,,} # Real events do not compress to nothing.
        event='{"event_time":"'$now'","user_id":"'$user'","action":"view","latency_ms":'$n'}'
        printf '{"PartitionKey": "u%d", "Data": "%s"}\n' "$n" "${event//\"/\\\"}"
    done | paste -sd, | sed 's/.*/[&]/' >"$work/records.json"
    failed=$("${put[@]}" put-records --stream-name events --records "file://$work/records.json" \
        --query FailedRecordCount)
    [ "$failed" = 0 ]
done
for bad in '"latency_ms":1' '"action":"view","latency_ms":"not-a-number"'; do
    "${put[@]}" put-record --stream-name events --partition-key bad \
        --data '{"event_time":"'"$now"'","user_id":"bad",'"$bad"'}' >/dev/null
done
"$calve" flush

echo "== What arrived"
aws s3 cp --recursive --quiet s3://example-data "$work/bucket"
echo "Rows in the table: $("$calve" scan example-tables.app.events | wc -l)"
echo "Records in the bucket: $(cat "$work"/bucket/data/*/*/*/*/*.gz | gzip -d | wc -l)"
echo "Bytes in the bucket: $(cat "$work"/bucket/data/*/*/*/*/*.gz | wc -c)"
member() {
    local rest=${2#*\""$1"\":\"}
    echo "${rest%%\"*}"
}
while read -r letter; do
    iterator=$(aws kinesis get-shard-iterator --stream-name events --query ShardIterator \
        --shard-id "$(member shardId "$letter")" --shard-iterator-type AT_SEQUENCE_NUMBER \
        --starting-sequence-number "$(member sequenceNumber "$letter")")
    data=$(aws kinesis get-records --shard-iterator "$iterator" --limit 1 --query 'Records[0].Data')
    echo "$(member errorCode "$letter"): $(base64 -d <<<"$data")"
done < <(cat "$work"/bucket/dlq-tables/DESERIALIZATION_ERROR/*/*/*/*/*)

echo "== Metrics"
print_sum() {
    local name=$1 channel=$2 metric=$3 sum
    sum=$(aws cloudwatch get-metric-statistics --namespace AWS/Kinesis --metric-name "$metric" \
        --dimensions "Name=ChannelName,Value=$name" "Name=ChannelId,Value=${channel##*/}" \
        Name=StreamName,Value=events --statistics Sum --period 60 --query 'sum(Datapoints[].Sum)' \
        --start-time $(($(date +%s) - 3600)) --end-time $(($(date +%s) + 3600)))
    echo "$metric: ${sum%.0}"
}
print_sum to-table "$to_table" DeliveryToIceberg.BytesIn
print_sum to-bucket "$to_bucket" DeliveryToS3.BytesIn
print_sum to-bucket "$to_bucket" DeliveryToS3.BytesOut

echo "== Athena, on the table and then on the bucket"
# run_query LABEL SQL: with a label, prints the rows and the bytes that were scanned for them.
run_query() {
    local label=$1 id state=QUEUED scanned reason
    id=$(aws athena start-query-execution --query-string "$2" --query QueryExecutionId \
        --result-configuration OutputLocation=s3://example-data/results/)
    while [[ $state == QUEUED || $state == RUNNING ]]; do
        read -r state scanned reason < <(aws athena get-query-execution --query-execution-id "$id" \
            --query 'QueryExecution.[Status.State, Statistics.DataScannedInBytes, Status.StateChangeReason]')
    done
    if [ "$state" != SUCCEEDED ]; then
        echo "$reason" >&2
        return 1
    fi
    [ -n "$label" ] || return 0
    echo "$label: $(aws athena get-query-results --query-execution-id "$id" \
        --query "ResultSet.Rows[1:].Data[].not_null(VarCharValue, 'NULL')" | tr '\t' ' ')"
    echo "$label scanned: $scanned"
}
events='"s3tablescatalog/example-tables"."app"."events"'
run_query "Table count" "SELECT count(*) FROM $events"
run_query "Table actions" "SELECT action, count(*) FROM $events GROUP BY 1 ORDER BY 1"
run_query "" "CREATE DATABASE example"
run_query "" "CREATE EXTERNAL TABLE IF NOT EXISTS example.events
    (event_time string, user_id string, action string, latency_ms bigint)
    ROW FORMAT SERDE 'org.openx.data.jsonserde.JsonSerDe' LOCATION 's3://example-data/data/'"
run_query "Bucket actions" "SELECT action, count(*) FROM example.events GROUP BY 1 ORDER BY 1"

echo "== Cleaning up"
aws kinesis delete-channel --channel-arn "$to_table"
aws kinesis delete-channel --channel-arn "$to_bucket"
aws kinesis delete-stream --stream-name events --enforce-consumer-deletion
aws s3tables delete-table "${table[@]}"
aws s3tables delete-namespace --table-bucket-arn "$tables" --namespace app
aws s3tables delete-table-bucket --table-bucket-arn "$tables"
aws s3 rm --recursive --quiet s3://example-data
aws s3api delete-bucket --bucket example-data
aws glue delete-schema --schema-id "SchemaArn=$schema" >/dev/null
aws glue delete-registry --registry-id RegistryName=example >/dev/null
aws glue delete-table --database-name example --name events
aws glue delete-database --name example
aws iam delete-role-policy --role-name example-delivery --policy-name deliver
aws iam delete-role --role-name example-delivery
