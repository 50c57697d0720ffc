// The operations that are refused, each with its reason.
#include "api/s3tables/operations.h"

#define NO_REPLICATION "Calve does not replicate tables."
#define NO_MIGRATION                                                                               \
    "Calve does not migrate Glue tables; register a table through the REST catalog."
#define NO_STORAGE_LENS "Calve has no Storage Lens."
#define NO_METRICS "Calve publishes no request metrics for table buckets."
#define NO_LOGGING "Calve writes no access logs to buckets."
#define NO_ROW_API "put records to a stream with a channel to the table."

#define REFUSED(name, method, path, reason)                                                        \
    {name, "s3tables:" name, method, path, .unsupported = (reason)}

const api_operation unsupported_table_operations[] = {
    REFUSED("DeleteTableBucketReplication", "DELETE", "/table-bucket-replication", NO_REPLICATION),
    REFUSED("DeleteTableReplication", "DELETE", "/table-replication", NO_REPLICATION),
    REFUSED("DisassociateTableReplication", "PUT", "/table-replication/disassociate",
            NO_REPLICATION),
    REFUSED("GetTableBucketReplication", "GET", "/table-bucket-replication", NO_REPLICATION),
    REFUSED("GetTableReplication", "GET", "/table-replication", NO_REPLICATION),
    REFUSED("GetTableReplicationStatus", "GET", "/replication-status", NO_REPLICATION),
    REFUSED("PutTableBucketReplication", "PUT", "/table-bucket-replication", NO_REPLICATION),
    REFUSED("PutTableReplication", "PUT", "/table-replication", NO_REPLICATION),

    REFUSED("CompleteTableMigration", "POST", "/complete-table-migration", NO_MIGRATION),
    REFUSED("GetTableMigration", "GET", "/get-table-migration", NO_MIGRATION),
    REFUSED("ListTableMigrations", "GET", "/list-table-migrations", NO_MIGRATION),
    REFUSED("StartTableMigration", "POST", "/start-table-migration", NO_MIGRATION),
    REFUSED("SyncTableMigration", "POST", "/sync-table-migration", NO_MIGRATION),
    REFUSED("UpdateTableMigration", "POST", "/update-table-migration", NO_MIGRATION),

    REFUSED("DeleteStorageLensConfiguration", "DELETE", "/storagelens/{storageLensId}",
            NO_STORAGE_LENS),
    REFUSED("GetStorageLensConfiguration", "GET", "/storagelens/{storageLensId}", NO_STORAGE_LENS),
    REFUSED("ListStorageLensConfigurations", "GET", "/storagelens", NO_STORAGE_LENS),
    REFUSED("PutStorageLensConfiguration", "PUT", "/storagelens/{storageLensId}", NO_STORAGE_LENS),

    REFUSED("DeleteTableBucketMetricsConfiguration", "DELETE", BUCKET_PATH "/metrics", NO_METRICS),
    REFUSED("GetTableBucketMetricsConfiguration", "GET", BUCKET_PATH "/metrics", NO_METRICS),
    REFUSED("PutTableBucketMetricsConfiguration", "PUT", BUCKET_PATH "/metrics", NO_METRICS),

    REFUSED("GetTableBucketLogging", "GET", BUCKET_PATH "/logging", NO_LOGGING),
    REFUSED("PutTableBucketLogging", "PUT", BUCKET_PATH "/logging", NO_LOGGING),

    REFUSED("GetChannel", "GET", "/tables/channel", NO_ROW_API),
    REFUSED("PutRows", "POST", "/tables/rows", NO_ROW_API),

    {0},
};
