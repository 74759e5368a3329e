#include "profile/limits.h"

#include <cstdlib>

#include "common/error.h"
#include "profile/text.h"

namespace profd {

void ReadingBudget::Spend(size_t bytes) {
  spent_ += bytes;
  if (spent_ > kMaxMemoryBytes)
    throw Error("the profile needs more than the limit of 4 GiB of memory");
}

void AddMagnitude(int64_t value, int64_t& sum) {
  if (value > kMaxTotal - sum || value < sum - kMaxTotal) {
    throw Error("the values add up to more than the limit of 2^61");
  }
  sum += std::abs(value);
}

void CheckSameUnit(const Metric& first, const Metric& second) {
  if (first.unit == second.unit) return;
  throw Error(Printable(first.name + " is in " + first.unit + " in one profile and in " +
                        second.unit + " in another: report them separately"));
}

}  // namespace profd
