/* The operations that users ask for most and Calve does not serve, each with its reason. Any other
 * is refused too, by route.c. */
#include "api/s3/request.h"

#define REFUSED(name_, method_, path_, reason)                                                     \
    {.name = (name_),                                                                              \
     .method = (method_),                                                                          \
     .path = (path_),                                                                              \
     .streams_body = true,                                                                         \
     .unsupported = (reason)}
#define SETTING(noun, path_, reason)                                                               \
    REFUSED("Get" noun, "GET", path_, reason), REFUSED("Put" noun, "PUT", path_, reason)

#define NO_ACLS "access is granted by policies alone"
#define NO_VERSIONS "a key has only its latest version"
#define NO_LOCKS "objects cannot be locked"

const api_operation s3_refused_operations[] = {
    SETTING("BucketAcl", S3_BUCKET "?acl", NO_ACLS),
    SETTING("ObjectAcl", S3_OBJECT "?acl", NO_ACLS),
    SETTING("BucketVersioning", S3_BUCKET "?versioning", NO_VERSIONS),
    REFUSED("ListObjectVersions", "GET", S3_BUCKET "?versions", NO_VERSIONS),
    SETTING("ObjectLockConfiguration", S3_BUCKET "?object-lock", NO_LOCKS),
    SETTING("ObjectRetention", S3_OBJECT "?retention", NO_LOCKS),
    SETTING("ObjectLegalHold", S3_OBJECT "?legal-hold", NO_LOCKS),
    SETTING("BucketEncryption", S3_BUCKET "?encryption", "encryption at rest is the disk's job"),
    SETTING("BucketLifecycleConfiguration", S3_BUCKET "?lifecycle", "objects stay until deleted"),
    SETTING("BucketReplication", S3_BUCKET "?replication", "buckets are not replicated"),
    SETTING("BucketNotificationConfiguration", S3_BUCKET "?notification", "buckets send no events"),
    SETTING("BucketCors", S3_BUCKET "?cors", "pages of other origins cannot call Calve"),
    SETTING("BucketWebsite", S3_BUCKET "?website", "buckets are never public"),
    SETTING("PublicAccessBlock", S3_BUCKET "?publicAccessBlock", "buckets are never public"),
    REFUSED("RestoreObject", "POST", S3_OBJECT "?restore", "no object is ever archived"),
    {0},
};
