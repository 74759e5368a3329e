#include "profile/rows.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "profile/function_name.h"
#include "profile/inclusive_sums.h"
#include "profile/path_cursor.h"
#include "profile/scripts.h"
#include "profile/text.h"

namespace profd {
namespace {

// Gives each distinct row its ID.
class RowNamer {
 public:
  RowNamer(const Profile& profile, const RowKey& key, std::vector<RowName>& names)
      : profile_(&profile), key_(&key), names_(&names) {}

  RowId Add(RowName row, std::string_view qualifier = {}) {
    std::string identity = row.name;
    if (!key_->across_builds) identity.append(1, '\0').append(qualifier);
    const auto [entry, added] = ids_.try_emplace(std::move(identity), names_->size());
    if (added) names_->push_back(std::move(row));
    return entry->second;
  }

  RowId Of(const Line& line) {
    const bool by_source = key_->kind == RowKind::kFile || key_->kind == RowKind::kLine;
    const auto [entry, added] = lines_.try_emplace(
        {line.function, by_source ? line.file : 0, key_->kind == RowKind::kLine ? line.line : 0});
    if (added) entry->second = Name(line);
    return entry->second;
  }

  RowId Of(const Thread& thread) {
    if (key_->kind == RowKind::kLabel) {
      const auto label = std::ranges::find(thread.labels, key_->label, &Label::key);
      return Add({label == thread.labels.end() ? "[no " + key_->label + "]" : label->value});
    }
    const Process& process = profile_->processes[thread.process];
    if (key_->kind == RowKind::kProcess) {
      return Add({.name = Numbered(process.name, process.pid), .pid = process.pid});
    }
    const std::string name = thread.tid == 0
                                 ? Numbered(process.name, process.pid) + " [all threads]"
                                 : Numbered(thread.name, thread.tid);
    return Add({.name = name, .pid = process.pid, .tid = thread.tid});
  }

 private:
  RowId Name(const Line& line) {
    const Function& function = profile_->functions[line.function];
    const std::string& object = profile_->objects[function.object].path;
    const bool synthetic = IsSynthetic(function.name, object);
    if (key_->kind == RowKind::kFunction) return OfFunction(function, synthetic ? "" : object);
    if (synthetic) return Add({function.name});
    if (key_->kind == RowKind::kObject) return Add({Path(object)});
    if (key_->kind == RowKind::kClass) {
      const size_t dot = function.name.rfind('.');
      const std::string_view scope =
          object != kPythonObject    ? SplitFunctionName(function.name).scope
          : dot != std::string::npos ? std::string_view(function.name).substr(0, dot)
                                     : "";
      return Add({std::string(scope.empty() ? "[no class]" : scope)});
    }
    const std::string& file = profile_->files[line.file];
    if (key_->kind == RowKind::kFile) {
      if (!file.empty() || object.empty()) return Add({Path(file)});
      return Add({"[no source: " + std::string(BaseName(object)) + "]"});
    }
    if (file.empty()) return Add({.name = function.name + ":?", .function = function.name});
    return Add({.name = Path(file) + ":" + std::to_string(line.line),
                .file = file,
                .function = function.name,
                .line = line.line});
  }

  RowId OfFunction(const Function& function, const std::string& object) {
    const std::string& file = profile_->files[function.file];
    std::string qualifier = object;
    // Every file of a script has a <module>, and many have a main or a run.
    if (object == kPythonObject && !file.empty()) {
      const std::string suffix = " (" + std::string(ShortScriptPath(file)) + ")";
      return Add({.name = key_->across_builds ? function.name + suffix : function.name,
                  .object = object,
                  .file = file,
                  .line = function.start_line},
                 file);
    }
    // Static functions of several files may share a name.
    const bool maybe_static = function.name.find("::") == std::string::npos ||
                              function.name.starts_with("(anonymous namespace)");
    if (maybe_static && function.start_line != 0) qualifier += BaseName(file);
    return Add({.name = function.name, .object = object, .file = file, .line = function.start_line},
               qualifier);
  }

  // Frames such as [truncated] and <jemalloc> keep their own row in every view.
  static bool IsSynthetic(std::string_view name, std::string_view object) {
    return name == kProbeFrame || name == object ||
           (object.empty() && name.starts_with('[') && name.ends_with(']'));
  }

  std::string Path(std::string_view path) const {
    if (path.empty()) return std::string(kUnknownFrame);
    return std::string(key_->across_builds ? BaseName(path) : path);
  }

  std::string Numbered(const std::string& name, int32_t id) const {
    const std::string shown = name.empty() ? std::string(kUnknownFrame) : name;
    return id == 0 || key_->across_builds ? shown : shown + " (" + std::to_string(id) + ")";
  }

  const Profile* profile_;
  const RowKey* key_;
  std::vector<RowName>* names_;
  absl::flat_hash_map<std::string, RowId> ids_;
  absl::flat_hash_map<std::tuple<FunctionId, FileId, uint32_t>, RowId> lines_;
};

}  // namespace

RowIndex::RowIndex(const Profile& profile, const RowKey& key)
    : profile_(&profile),
      kind_(key.kind),
      merges_repeats_(key.kind != RowKind::kFunction && key.kind != RowKind::kLine) {
  RowNamer namer(profile, key, names_);
  if (!DependsOnStack(key.kind)) {
    for (const Thread& thread : profile.threads) thread_rows_.push_back(namer.Of(thread));
    stackless_row_ = namer.Add({std::string(kUnknownFrame)});
    return;
  }
  first_rows_.push_back(0);
  for (const Location& location : profile.locations) {
    for (const Line& line : location.lines) location_rows_.push_back(namer.Of(line));
    first_rows_.push_back(static_cast<uint32_t>(location_rows_.size()));
  }
  stackless_row_ = namer.Add({std::string(kUnknownFrame)});
}

std::span<const SampleId> RowIndex::order() const {
  if (order_.empty()) order_ = OrderBySubtree(*profile_);
  return order_;
}

RowId RowIndex::LeafRow(SampleId id) const {
  const Sample& sample = profile_->samples[id];
  if (!depends_on_stack()) return thread_rows_[sample.thread];
  if (sample.node == kRootNode) return stackless_row_;
  return RowsAt(profile_->nodes[sample.node].location).front();
}

std::vector<Cost> SumRows(const RowIndex& index, const Metric& metric) {
  std::vector<Cost> costs(index.names().size());
  InclusiveSums sums;
  sums.Reserve(costs.size(), costs.size());
  ForEachPath(index, metric, [&](SampleId id, std::span<const RowId> path, size_t kept) {
    sums.LeaveFrom(kept);
    for (size_t depth = kept; depth < path.size(); ++depth)
      sums.Enter(depth, path[depth], path[depth]);
    sums.Add(metric.values[id]);
    costs[path.back()].self += metric.values[id];
  });
  const std::vector<int64_t> inclusive = sums.Finish();
  for (RowId row = 0; row < costs.size(); ++row) costs[row].inclusive = inclusive[row];
  return costs;
}

std::vector<RowId> SortRows(const RowIndex& index, std::span<const Cost> costs, bool by_inclusive) {
  std::vector<RowId> rows;
  for (RowId row = 0; row < costs.size(); ++row) {
    if (costs[row].self != 0 || costs[row].inclusive != 0) rows.push_back(row);
  }
  const auto rank = [&](RowId row) {
    const auto [self, inclusive] = costs[row];
    return std::tuple(by_inclusive ? -inclusive : -self, by_inclusive ? -self : -inclusive,
                      std::string_view(index.names()[row].name), row);
  };
  std::sort(rows.begin(), rows.end(), [&](RowId a, RowId b) { return rank(a) < rank(b); });
  return rows;
}

}  // namespace profd
