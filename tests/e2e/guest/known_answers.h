#pragma once

// What programs/known_answers.c must give.

#include <doctest/doctest.h>

#include "tests/support/daemon.h"

namespace profd::test {

inline Args KnownAnswers(const std::string& work) { return {Program("known_answers"), work}; }

inline void CheckSpin(const Recorded& recorded, const std::string& stack) {
  const FoldedStacks samples = recorded.Folded("samples");
  INFO(samples.text);
  CHECK(samples.Through("Spin") >= 20);
  CHECK(samples.Through(stack) == samples.Through("Spin"));
  CHECK(samples.Complete() >= samples.total * 9 / 10);
}

inline void CheckHeap(const Recorded& recorded, int threads) {
  const JsonReport calls = recorded.Json("alloc_objects");
  INFO(calls.text);
  CHECK(calls.accuracy == "exact");
  CHECK(calls.Self("Churn") == threads * 500);
  CHECK(calls.Inclusive("Allocate") == threads * 510);
  CHECK(recorded.Json("alloc_space").Self("Churn") == threads * 500 * 24);
  const JsonReport in_use = recorded.Json("inuse_space");
  CHECK(in_use.Self("Churn") == 0);
  CHECK(in_use.Self("Leak") == threads * 1000);
}

}  // namespace profd::test
