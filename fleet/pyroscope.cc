#include "fleet/pyroscope.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <protozero/pbf_writer.hpp>

#include "common/clock.h"
#include "fleet/excerpt.h"
#include "fleet/labels.h"
#include "profile/formats/gzip.h"
#include "profile/formats/pprof.h"
#include "profile/formats/pprof_schema.h"
#include "profile/formats/proto_fields.h"
#include "profile/metric_table.h"
#include "profile/metrics.h"
#include "profile/stack_tree.h"
#include "profile/windows.h"

namespace profd {
namespace {

using SeriesLabels = std::map<std::string, std::string>;

constexpr size_t kMaxPushBytes = size_t{4} << 20;
constexpr size_t kMaxPushSamples = 16'000;
constexpr size_t kMaxPushFrames = 1000;
constexpr size_t kMaxPushLabelBytes = 2000;
constexpr int64_t kMaxPushAge = 3600 * kSecond;

SeriesLabels LabelsOfSeries(const Thread& thread, const std::string& type) {
  SeriesLabels labels = {{"__name__", type}, {"__delta__", "false"}};
  for (const Label& label : thread.labels) {
    labels[label.key] = label.value.substr(0, kMaxPushLabelBytes);
  }
  for (const char* key : {"unit", kProcessLabel, kScheduleLabel}) {
    if (labels.contains(key)) labels.try_emplace("service_name", labels[key]);
  }
  return labels;
}

// A stack that is too deep keeps its innermost frames.
void ClipStacks(Profile& profile) {
  profile.objects.emplace_back();
  profile.functions.push_back({std::string(kTruncatedFrame), ObjectId(profile.objects.size() - 1)});
  profile.locations.push_back({.lines = {{FunctionId(profile.functions.size() - 1)}}});
  std::vector<Node> nodes(1);
  NodeInterner clipped(nodes);
  NodeMapper depth(profile.nodes, [](uint32_t above, NodeId /*node*/) { return above + 1; });
  NodeMapper copy(profile.nodes, [&](NodeId parent, NodeId node) {
    return clipped.Add(parent, profile.nodes[node].location);
  });
  std::vector<LocationId> stack(kMaxPushFrames, LocationId(profile.locations.size() - 1));
  for (Sample& sample : profile.samples) {
    if (depth(sample.node) <= kMaxPushFrames) {
      sample.node = copy(sample.node);
    } else {
      std::ranges::copy_n(profile.Stack(sample.node), kMaxPushFrames - 1, stack.begin());
      sample.node = clipped.AddStack(stack);
    }
  }
  profile.nodes = std::move(nodes);
}

// Keeps only these metrics, and moves every sample to one unnamed thread. Pyroscope would otherwise
// split the series by the samples' labels.
Profile BareProfile(Profile profile, const std::vector<std::string_view>& metrics) {
  LeaveOutWindows(profile);
  std::erase_if(profile.metrics, [&](auto& it) { return !std::ranges::count(metrics, it.name); });
  profile.processes = {Process{}};
  profile.threads = {Thread{}};
  for (Sample& sample : profile.samples) sample.thread = 0;
  profile.sizes.clear();
  profile.timelines.clear();
  profile.retentions.clear();
  profile.lock_waits.clear();
  profile.rss.clear();
  profile.mappings.clear();
  ClipStacks(profile);
  return profile;
}

// The period's type is part of a profile type's ID in Pyroscope. The writer gives one only beside
// cpu or alloc_space, so this adds any that is missing, or a metric's ID would depend on what else
// was recorded.
std::string WithPeriodType(std::string message, const std::string& type, const std::string& unit) {
  uint64_t strings = 0;
  for (ProtoFields fields(message); fields.Next();) {
    if (fields.tag() == pprof::top::kPeriodType) return message;
    if (fields.tag() == pprof::top::kString) ++strings;
  }
  {
    protozero::pbf_writer out(message);
    out.add_string(pprof::top::kString, unit == kBytesUnit ? "space" : type);
    out.add_string(pprof::top::kString, unit);
    protozero::pbf_writer period(out, pprof::top::kPeriodType);
    period.add_uint64(pprof::value_type::kType, strings);
    period.add_uint64(pprof::value_type::kUnit, strings + 1);
  }
  return message;
}

void AddPieces(const Profile& bare, const std::string& type, std::span<const SampleId> samples,
               std::vector<std::string>& pieces) {
  if (samples.size() <= kMaxPushSamples) {
    Profile part = Excerpt(bare, samples);
    // Pyroscope treats profiles of one series with the same millisecond as replicas, and keeps only
    // one.
    part.provenance.start_unix_ns += static_cast<int64_t>(pieces.size()) * kMillisecond;
    const std::string piece =
        WithPeriodType(Gunzip(WritePprof(part)), type, part.metrics.front().unit);
    if (piece.size() <= kMaxPushBytes) return pieces.push_back(Gzip(piece));
  }
  if (samples.size() == 1) throw Rejected("one stack's names are over Pyroscope's 4 MiB");
  AddPieces(bare, type, samples.first(samples.size() / 2), pieces);
  AddPieces(bare, type, samples.subspan(samples.size() / 2), pieces);
}

class PushRequests {
 public:
  explicit PushRequests(const Shipment& shipment) : shipment_(shipment) {}

  void AddType(const std::string& type, const std::vector<std::string_view>& metrics) {
    const Profile& whole = shipment_.profile;
    const Profile bare = BareProfile(whole, metrics);
    std::map<SeriesLabels, std::vector<SampleId>> series;
    std::vector<std::vector<SampleId>*> of_thread;
    for (const Thread& it : whole.threads) of_thread.push_back(&series[LabelsOfSeries(it, type)]);
    for (SampleId id = 0; id < whole.samples.size(); ++id) {
      if (std::ranges::any_of(bare.metrics, [&](auto& it) { return it.values[id] != 0; })) {
        of_thread[whole.samples[id].thread]->push_back(id);
      }
    }
    for (const auto& [labels, samples] : series) {
      std::vector<std::string> pieces;
      if (!samples.empty()) AddPieces(bare, type, samples, pieces);
      for (const std::string& piece : pieces) AddSeries(labels, piece);
    }
  }

  std::vector<std::string> Finish() {
    for (std::string& body : bodies_) body = R"({"series":[)" + body + "]}";
    return std::move(bodies_);
  }

 private:
  void AddSeries(const SeriesLabels& labels, const std::string& piece) {
    const uint64_t id = shipment_.id;
    nlohmann::json series;
    for (const auto& [name, value] : labels) {
      series["labels"].push_back({{"name", name}, {"value", value}});
    }
    const std::string uuid = fmt::format("{:08x}-{:04x}-8000-8000-{:04x}{:08x}", id >> 32,
                                         (id >> 16) & 0xffff, id & 0xffff, pieces_++);
    series["samples"].push_back({{"ID", uuid}, {"rawProfile", absl::Base64Escape(piece)}});
    const std::string text = series.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    if (bodies_.empty() || bodies_.back().size() + text.size() > kMaxPushBytes / 4) {
      bodies_.push_back(text);
    } else {
      bodies_.back() += "," + text;
    }
  }

  const Shipment& shipment_;
  uint32_t pieces_ = 0;
  std::vector<std::string> bodies_;
};

}  // namespace

std::vector<std::string> PyroscopeRequests(const Shipment& shipment) {
  PushRequests requests(shipment);
  std::vector<std::string_view> types;
  std::map<std::string_view, std::vector<std::string_view>> metrics_of_type;
  for (const MetricSpec& metric : MetricTable()) {
    if (metric.pyroscope_type.empty()) continue;
    if (!metrics_of_type.contains(metric.pyroscope_type)) types.push_back(metric.pyroscope_type);
    metrics_of_type[metric.pyroscope_type].push_back(metric.name);
  }
  for (const std::string_view type : types) {
    requests.AddType(std::string(type), metrics_of_type[type]);
  }
  return requests.Finish();
}

void PyroscopeSink::Send(std::span<const Shipment> batch) {
  const Shipment& shipment = batch.front();
  if (Now(CLOCK_REALTIME) - shipment.profile.provenance.start_unix_ns > kMaxPushAge) {
    throw Rejected("Pyroscope takes no profile that is over an hour old");
  }
  if (std::exchange(current_id_, shipment.id) != shipment.id) requests_done_ = 0;
  const std::vector<std::string> bodies = PyroscopeRequests(shipment);
  for (; requests_done_ < bodies.size(); ++requests_done_) Push(bodies[requests_done_]);
}

void PyroscopeSink::Push(const std::string& body) {
  HttpRequest request{.path = "/push.v1.PusherService/Push",
                      .headers = {"Content-Type: application/json"},
                      .body = body};
  if (!tenant_.empty()) request.headers.push_back("X-Scope-OrgID: " + tenant_);
  const HttpResponse response = http_.Post(request);
  if (response.status / 100 == 2) return;
  const std::string refusal = http_.url() + " answers " + DescribeRefusal(response);
  if (response.status == 400 || response.status == 413) throw Rejected(refusal);
  throw Throttled(refusal, response.retry_after);
}

}  // namespace profd
