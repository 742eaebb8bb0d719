/* fluvio.h: how Fluvio spells secrets, durations and sizes, and what a connector's 'meta' says.
 * Everything lives in the decoder's arena. */
#pragma once

#include "dialect/dialect.h"

/* cv_decode, except that a key that is not in the table is left out. */
bool cv_fluvio_decode(cv_decoder *d, const cv_node *map, const cv_field *fields, void *out,
                      cv_err *err);

cv_decode_fn cv_fluvio_as_duration;  /* cv_nanos, from whole numbers with units: 1h 30min */
cv_decode_fn cv_fluvio_as_size;      /* int64_t bytes, from 64 KB or 2Mi */
cv_decode_fn cv_fluvio_as_section;   /* a nested struct; detail is its fields */
cv_decode_fn cv_fluvio_as_scalar;    /* const cv_node *, whose secrets stay references */
cv_decode_fn cv_fluvio_as_or_secret; /* the same, or {secret: {name: NAME}} as a reference */

/* A copy of the file in which each ${{ secrets.NAME }} is ${NAME}, and nothing else reads as one.
 * declared is meta.secrets, or NULL. */
bool cv_fluvio_respell(cv_decoder *d, const cv_node *document, const cv_node *declared,
                       cv_node **out, cv_err *err);
/* Whether all the secrets in a respelled scalar have values. Only 'convert' gets by without. */
bool cv_fluvio_is_known(const cv_decoder *d, const cv_node *scalar);

typedef struct {
    const cv_node *topic;
    /* The producer's. Those that are not set are negative. */
    cv_nanos linger;
    int64_t batch_bytes, request_bytes;
    int compression;
} cv_fluvio_meta;

/* Checks 'meta', and gives the respelled file. */
bool cv_fluvio_read_meta(cv_decoder *d, const cv_node *document, cv_node **respelled,
                         cv_fluvio_meta *meta, cv_err *err);
/* Where hints->to is a Kafka broker with no topic, moves it into the pipeline, with meta's. */
void cv_fluvio_put_producer(cv_arena *arena, const cv_fluvio_meta *meta, cv_dialect_hints *hints,
                            cv_node *pipeline);
