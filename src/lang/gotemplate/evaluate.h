/* evaluate.h: gives a pipeline its value. */
#pragma once

#include "lang/gotemplate/tree.h"

/* Also sets the pipeline's variables, in the frame in hand. */
cv_gt_value cv_gt_evaluate(cv_gt_run *run, const cv_gt_pipeline *pipeline, const cv_gt_value *dot);

/* Fails the run if the value is a missing one that the options do not let a template use. */
bool cv_gt_check_usable(cv_gt_run *run, cv_gt_value value);
