/* maintenance.h: keeps every table of the server's catalog healthy, by itself or on request.
 *
 * Promise   No job changes a query's answer, but for record expiry, which is off until it is set.
 *           Files are deleted only from a warehouse that the table alone owns, and never one that
 *           the table refers to. In doubt a job fails, and its status says why.
 * Threads   Any, on any node. Jobs run on threads of their own.
 * Memory    Rewrites work within the runtime's maintenance_memory. Results are in `mem`.
 *
 * docs/maintenance.md tells when the jobs run, and docs/formats/maintenance.md what they store.
 */
#pragma once
#include "catalog/catalog.h"
#include "maintenance/settings.h"

typedef struct maintenance_service maintenance_service;

typedef struct {
    runtime *rt;
    const profile *profile;
    meta_store *meta;
    struct peers *peers;
    object_store *objects;
    struct telemetry *telemetry; // May be null.
    catalog_service *catalog;
    struct delivery_service *delivery;
} maintenance_dependencies;

MUST_USE status maintenance_open(const maintenance_dependencies *uses, maintenance_service **out,
                                 error *err);
void maintenance_stop(maintenance_service *service); // Cuts jobs short, and fails every request.
void maintenance_close(maintenance_service **service);

// For these two, `table` is unused with JOB_FILE_REMOVAL. Documents are as in settings.h.
MUST_USE status maintenance_get_configuration(maintenance_service *service,
                                              const table_bucket *bucket,
                                              const catalog_entry *table, job_kind kind, arena *mem,
                                              json_t **out, error *err);
// What `change` leaves out keeps its value. ST_INVALID if the table cannot support the result.
MUST_USE status maintenance_configure(maintenance_service *service, const table_bucket *bucket,
                                      const catalog_entry *table, job_kind kind,
                                      const json_t *change, error *err);

typedef struct {
    bool is_enabled;
    int64_t ran_ms;        // 0 if it has not run since it was enabled.
    const json_t *outcome; // Of that run: see job_describe.
} job_status;

MUST_USE status maintenance_job_status(maintenance_service *service, const catalog_entry *table,
                                       job_kind kind, arena *mem, job_status *out, error *err);

// Adds "jobs", each with its last outcome, and the "retention" in force.
MUST_USE status maintenance_describe(maintenance_service *service, const catalog_entry *table,
                                     json_t *into, error *err);

typedef enum { REQUEST_MAINTAIN, REQUEST_RESTORE, REQUEST_ROLLBACK } request_kind;

// What a rollback does with the records that a channel has delivered since.
typedef enum { UNDONE_UNSPECIFIED, UNDONE_REDELIVER, UNDONE_DISCARD } undone_records;

typedef struct {
    request_kind kind;
    const catalog_entry *table;
    bool is_dry_run;
    int64_t snapshot_id; // These two are for a rollback.
    undone_records undone;
    json_t *report; // Gets what was done. A job that fails is in it, and does not fail the request.
    void (*done)(void *context, status result, const error *err);
    void *context;
} maintenance_request;

// Runs once the table's other jobs have ended, and then calls `done`, on another thread. What the
// request points to lasts until then.
void maintenance_submit(maintenance_service *service, const maintenance_request *request);
