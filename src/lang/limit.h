/* limit.h: an evaluator's limit on work or memory. Fuzzers get a small one, to reach it quickly. */
#pragma once

#ifdef CV_FUZZING
#define CV_LIMIT(usual, small) (small)
#else
#define CV_LIMIT(usual, small) (usual)
#endif
