// A deliberate bug, linked into a copy of the server to show that the checker finds it: a channel
// commits its files first and its position afterwards.
#include "table/commit.h"

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names.
__typeof__(table_commit) __real_table_commit, __wrap_table_commit;

status __wrap_table_commit(const runtime *rt, catalog_client *client, table_name name,
                           const loaded_table *base, const commit_request *request, arena *mem,
                           loaded_table *out, error *err) {
    if (!request->properties || !request->added.len)
        return __real_table_commit(rt, client, name, base, request, mem, out, err);

    commit_request files = *request;
    files.properties = NULL;
    files.summary = NULL;
    loaded_table between;
    TRY(__real_table_commit(rt, client, name, base, &files, mem, &between, err));

    commit_request position = *request;
    position.added = (data_file_vec){0};
    return __real_table_commit(rt, client, name, &between, &position, mem, out, err);
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
