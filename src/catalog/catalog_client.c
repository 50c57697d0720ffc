#include "catalog/catalog_client.h"

json_t *table_definition_to_json(const table_definition *definition) {
    json_t *request = json_object();
    doc_set(request, "schema", schema_to_json(definition->schema));
    if (definition->spec)
        doc_set(request, "partition-spec", partition_spec_to_json(definition->spec));
    if (definition->order)
        doc_set(request, "write-order", sort_order_to_json(definition->order));
    doc_set(request, "properties", json_deep_copy(definition->properties));
    return request;
}
