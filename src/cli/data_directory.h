/* data_directory.h: the folder that holds all of one server's state. See docs/formats.md.
 *
 * Promise   One server at a time. A folder of a newer version, or one that holds other things, is
 *           refused untouched.
 */
#pragma once
#include "access/access.h"
#include "cli/command.h"

extern const flag data_directory_flags[]; // --data

// Makes the folder if it is missing, checks its version and empties its scratch space. It stays
// locked until *lock is closed.
MUST_USE status data_directory_open(const filesystem *fs, const char *path, file **lock,
                                    error *err);

// For tools: that the folder is a data directory, of a version that this Calve reads.
MUST_USE status data_directory_check(const filesystem *fs, const char *path, error *err);
// Whether it has neither metadata nor logs, as that of a cluster's node.
bool data_directory_is_of_node(const filesystem *fs, const char *path);
// ST_IN_USE if a server has it.
MUST_USE status data_directory_lock(const filesystem *fs, const char *path, file **lock,
                                    error *err);
// Copies the root keys, the audit log and then the version, which is what makes `to` a data
// directory.
MUST_USE status data_directory_finish_copy(const filesystem *fs, const char *from, const char *to,
                                           error *err);

const char *data_directory_metadata(const char *path, arena *mem);
const char *data_directory_objects(const char *path, arena *mem);
const char *data_directory_logs(const char *path, arena *mem);
const char *data_directory_scratch(const char *path, arena *mem);

// The root keys: CALVE_ROOT_ACCESS_KEY_ID and CALVE_ROOT_SECRET_ACCESS_KEY if they are set, else
// the stored ones. With `may_create` missing keys are made; without, they are ST_NOT_FOUND.
MUST_USE status data_directory_root_keys(const filesystem *fs, const char *path, bool may_create,
                                         arena *mem, access_keys *out, error *err);
MUST_USE status root_keys_from_environment(access_keys *out,
                                           error *err); // Empty if they are unset.
MUST_USE status data_directory_set_root_keys(const filesystem *fs, const char *path,
                                             const access_keys *root, error *err);

// Where the server last listened, for commands that find it through its folder.
MUST_USE status data_directory_set_endpoint(const filesystem *fs, const char *path, const char *url,
                                            error *err);
MUST_USE status data_directory_endpoint(const filesystem *fs, const char *path, arena *mem,
                                        const char **url, error *err);
