/* A host that delivers its arguments, which are JSON, to a store, and says how each fared.
 *
 *     cc push.c $(pkg-config --cflags --libs culvert) -o push
 *     ./push sqlite:notes.db '{"id": 1}' '{"id": 2}'
 */
#include <culvert.h>
#include <stdio.h>
#include <string.h>

enum { MOST_RECORDS = 100 };

int main(int argc, char **argv) {
    if (argc < 3 || argc - 2 > MOST_RECORDS) {
        fputs("usage: push STORE RECORD...\n", stderr);
        return 2;
    }
    size_t count = (size_t)argc - 2;
    culvert_record records[MOST_RECORDS];
    const char *failures[MOST_RECORDS];
    for (size_t i = 0; i < count; i++)
        records[i] = (culvert_record){.data = argv[i + 2], .size = strlen(argv[i + 2])};

    const char *text = "streams: {notes: {from: '-'}}";
    culvert *pipeline = culvert_new();
    culvert_set(pipeline, CULVERT_TO, argv[1]);
    culvert_load(pipeline, "notes", text, strlen(text)); /* a push repeats its failure */
    culvert_status status = culvert_push(pipeline, records, count, failures);
    for (size_t i = 0; i < count; i++)
        puts(failures[i] ? failures[i] : "delivered");
    culvert_close(pipeline);
    return status == CULVERT_OK ? 0 : status == CULVERT_BAD_CONFIG ? 2 : 1;
}
