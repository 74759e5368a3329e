#include "profile/builder.h"

#include <absl/container/flat_hash_set.h>
#include <absl/hash/hash.h>

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "profile/metrics.h"
#include "profile/stack_tree.h"

namespace profd {
namespace {

template <typename T>
std::string_view AsBytes(std::span<const T> items) {
  static_assert(std::has_unique_object_representations_v<T>);
  return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

// Two items are the same if their Identity is equal.
std::string_view Identity(const std::string& file) { return file; }

auto Identity(const Object& object) { return std::tie(object.path, object.build_id); }

auto Identity(const Function& function) {
  return std::tie(function.name, function.object, function.file);
}

auto Identity(const Location& location) {
  return std::pair(location.address, AsBytes(std::span(location.lines)));
}

auto Identity(const Thread& thread) {
  std::vector<std::pair<std::string_view, std::string_view>> labels;
  labels.reserve(thread.labels.size());
  for (const Label& label : thread.labels) labels.emplace_back(label.key, label.value);
  return std::tuple(thread.process, thread.tid, std::string_view(thread.name), std::move(labels));
}

// A hash index over one of the profile's vectors. It stores IDs, so no item is copied.
template <typename T>
class Interner {
 public:
  explicit Interner(std::vector<T>& items) : items_(&items), entries_(0, Hash{}, Equal{&items}) {}

  uint32_t Add(T item) {
    const auto hash = static_cast<uint32_t>(absl::HashOf(Identity(item)));
    items_->push_back(std::move(item));
    const auto [entry, added] = entries_.insert({static_cast<uint32_t>(items_->size() - 1), hash});
    if (!added) items_->pop_back();
    return entry->id;
  }

 private:
  struct Entry {
    uint32_t id;
    uint32_t hash;
  };
  struct Hash {
    size_t operator()(const Entry& entry) const { return absl::HashOf(entry.hash); }
  };
  struct Equal {
    bool operator()(const Entry& a, const Entry& b) const {
      return a.hash == b.hash && Identity((*items)[a.id]) == Identity((*items)[b.id]);
    }
    const std::vector<T>* items;
  };

  std::vector<T>* items_;
  absl::flat_hash_set<Entry, Hash, Equal> entries_;
};

}  // namespace

struct ProfileBuilder::Indexes {
  explicit Indexes(Profile& profile)
      : objects(profile.objects),
        files(profile.files),
        functions(profile.functions),
        locations(profile.locations),
        threads(profile.threads),
        nodes(profile.nodes) {}

  Interner<Object> objects;
  Interner<std::string> files;
  Interner<Function> functions;
  Interner<Location> locations;
  Interner<Thread> threads;
  NodeInterner nodes;
  IdMap samples;
};

ProfileBuilder::ProfileBuilder() : indexes_(std::make_unique<Indexes>(profile_)) {
  profile_.files.clear();
  AddFile("");
}

ProfileBuilder::~ProfileBuilder() = default;

ObjectId ProfileBuilder::AddObject(const Object& object) {
  const ObjectId id = indexes_->objects.Add(object);
  if (object.allocator != Allocator::kNone) profile_.objects[id].allocator = object.allocator;
  return id;
}

FileId ProfileBuilder::AddFile(std::string_view path) {
  return indexes_->files.Add(std::string(path));
}

FunctionId ProfileBuilder::AddFunction(const Function& function) {
  return indexes_->functions.Add(function);
}

LocationId ProfileBuilder::AddLocation(const Location& location) {
  return indexes_->locations.Add(location);
}

LocationId ProfileBuilder::AddNamedFrame(std::string_view name) {
  const FunctionId function = AddFunction({.name = std::string(name), .object = AddObject({})});
  return AddLocation({.lines = {{.function = function}}});
}

ProcessId ProfileBuilder::AddProcess(const Process& process) {
  profile_.processes.push_back(process);
  return static_cast<ProcessId>(profile_.processes.size() - 1);
}

ThreadId ProfileBuilder::AddThread(const Thread& thread) { return indexes_->threads.Add(thread); }

NodeId ProfileBuilder::AddNode(NodeId parent, LocationId location) {
  return indexes_->nodes.Add(parent, location);
}

SampleId ProfileBuilder::AddSampleAt(ThreadId thread, NodeId node) {
  const auto count = static_cast<SampleId>(profile_.samples.size());
  const SampleId id = indexes_->samples.Add(PairKey(node, thread), count);
  if (id == count) profile_.samples.push_back({node, thread});
  return id;
}

SampleId ProfileBuilder::AddSample(ThreadId thread, std::span<const LocationId> stack) {
  return AddSampleAt(thread, indexes_->nodes.AddStack(stack));
}

MetricId ProfileBuilder::AddMetric(std::string_view name, Accuracy accuracy,
                                   std::string_view unit) {
  std::vector<Metric>& metrics = profile_.metrics;
  const MetricId id = std::ranges::find(metrics, name, &Metric::name) - metrics.begin();
  if (id == metrics.size()) {
    metrics.push_back({std::string(name), std::string(unit.empty() ? UnitOf(name) : unit)});
  }
  metrics[id].accuracy = std::max(metrics[id].accuracy, accuracy);
  return id;
}

void ProfileBuilder::AddValue(MetricId metric, SampleId sample, int64_t value) {
  std::vector<int64_t>& values = profile_.metrics[metric].values;
  if (values.size() <= sample) values.resize(size_t{sample} + 1);
  values[sample] += value;
}

Profile ProfileBuilder::Finish() {
  indexes_.reset();
  for (Metric& metric : profile_.metrics) metric.values.resize(profile_.samples.size());
  return std::move(profile_);
}

}  // namespace profd
