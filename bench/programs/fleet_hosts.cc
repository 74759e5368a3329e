// fleet_hosts URL HOSTS: uploads 6 profiles of 1,000 stacks for each host, out of 10,000 stacks.

#include <algorithm>
#include <numeric>
#include <random>
#include <string>

#include "common/clock.h"
#include "fleet/clickhouse/upload.h"
#include "fleet/excerpt.h"
#include "fleet/labels.h"
#include "profile/builder.h"

namespace profd {
namespace {

constexpr size_t kStacks = 10'000;
constexpr size_t kStacksInProfile = 1000;
constexpr int kProfilesOfHost = 6;
constexpr int64_t kPeriod = kSecond / 19;

// Each stack is 10 to 30 of 5,000 functions, in 20 libraries.
Profile AllStacks(std::mt19937_64& random) {
  ProfileBuilder builder;
  std::vector<LocationId> frames;
  for (uint32_t i = 0; i < 5000; ++i) {
    const ObjectId object = builder.AddObject({"/usr/lib/lib" + std::to_string(i % 20) + ".so"});
    const FileId file = builder.AddFile("src/file" + std::to_string(i % 500) + ".cc");
    const Function function{"service::Function" + std::to_string(i) + "(int)", object, file};
    frames.push_back(builder.AddLocation({64 * i, {{builder.AddFunction(function), file, i}}}));
  }
  const ThreadId thread = builder.AddThread({builder.AddProcess({1, "service"}), 1, "service"});
  while (builder.profile().samples.size() < kStacks) {
    std::vector<LocationId> stack(10 + random() % 21);
    for (LocationId& frame : stack) frame = frames[random() % frames.size()];
    builder.AddSample(thread, stack);
  }
  builder.AddMetric("samples", Accuracy::kSampled);
  builder.AddMetric("cpu", Accuracy::kSampled);
  return builder.Finish();
}

Profile DrawProfile(const Profile& all, int host, int round, std::mt19937_64& random) {
  std::vector<SampleId> ids(kStacks);
  std::iota(ids.begin(), ids.end(), 0);
  std::ranges::shuffle(ids, random);
  Profile profile = Excerpt(all, std::span(ids).first(kStacksInProfile));
  for (size_t i = 0; i < kStacksInProfile; ++i) {
    profile.metrics[0].values[i] = 1 + static_cast<int64_t>(random() % 10);
    profile.metrics[1].values[i] = profile.metrics[0].values[i] * kPeriod;
  }
  profile.provenance = {.start_unix_ns = Now(CLOCK_REALTIME) - kSecond * 600 * round,
                        .duration_ns = 30 * kSecond,
                        .event = "cpu-clock"};
  AddLabels(profile, {{"host", "host" + std::to_string(host)}, {"schedule", "all"}});
  return profile;
}

}  // namespace
}  // namespace profd

int main(int /*argc*/, char** argv) {
  std::mt19937_64 random(1);
  const profd::Profile all = profd::AllStacks(random);
  profd::ClickHouseSink sink(profd::HttpClient({argv[1]}));
  for (int host = 0; host < std::stoi(argv[2]); ++host) {
    // One at a time, as a daemon with no backlog sends them.
    for (int round = 0; round < profd::kProfilesOfHost; ++round) {
      const profd::Shipment shipment{random(), profd::DrawProfile(all, host, round, random)};
      sink.Send({&shipment, 1});
    }
  }
}
