/* What the decoders of field.h take. */
#include "config/form.h"

#define AMOUNT " *[0-9.]+ *"
#define TIME_UNIT "(ns|us|µs|ms|s|m|h|d|w)"

CV_TAKES(cv_as_text, .scalar = "text");
CV_TAKES(cv_as_source, .like = cv_as_text);
CV_TAKES(cv_as_texts, .scalar = "text", .list_of = CV_LIKE(cv_as_text));
CV_TAKES(cv_as_pairs, .map_of = CV_LIKE(cv_as_texts));
CV_TAKES(cv_as_bool, .scalar = "true or false", .pattern = "true|false", .json_type = "boolean");
CV_TAKES(cv_as_count, .scalar = "a whole number", .pattern = "[0-9]+", .json_type = "integer");
CV_TAKES(cv_as_size, .scalar = "a size", .pattern = AMOUNT "([KMGkmg][Ii]?)?[Bb]?",
         .json_type = "number");
CV_TAKES(cv_as_duration, .scalar = "a duration", .pattern = "0|(" AMOUNT TIME_UNIT ")+",
         .json_type = "integer", .only_zero = true);
CV_TAKES(cv_as_rate, .scalar = "a rate", .pattern = AMOUNT "/ *([0-9.]* *" TIME_UNIT " *)+");
CV_TAKES(cv_as_struct, .fields_in_detail = true);
CV_TAKES(cv_as_node, .fields_in_detail = true);
CV_TAKES(cv_as_tree, NULL);
CV_TAKES(cv_as_nothing, NULL);
