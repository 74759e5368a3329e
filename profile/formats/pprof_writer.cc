#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "profile/formats/gzip.h"
#include "profile/formats/pprof.h"
#include "profile/formats/pprof_extras.h"
#include "profile/formats/pprof_schema.h"
#include "profile/metrics.h"

namespace profd::pprof {
namespace {

using protozero::pbf_writer;

// pprof's IDs are ours plus one.
class Writer {
 public:
  explicit Writer(const Profile& profile) : profile_(&profile), top_(bytes_) { Intern(""); }

  std::string Write() {
    top_.add_uint64(top::kVersion, kFormatVersion);
    for (const Metric& metric : profile_->metrics) {
      WriteType(top::kSampleType, metric.name, metric.unit, metric.accuracy);
    }
    for (SampleId id = 0; id < profile_->samples.size(); ++id) WriteSample(id);
    WriteMappings();
    for (LocationId id = 0; id < profile_->locations.size(); ++id) WriteLocation(id);
    for (FunctionId id = 0; id < profile_->functions.size(); ++id) WriteFunction(id);
    WriteProvenance();
    for (const std::string_view text : strings_)
      top_.add_string(top::kString, text.data(), text.size());
    top_.add_message(top::kExtras, EncodeExtras(*profile_));
    return Gzip(bytes_);
  }

 private:
  uint64_t Intern(std::string_view text) {
    const auto [entry, added] = string_ids_.try_emplace(text, strings_.size());
    if (added) strings_.push_back(text);
    return entry->second;
  }

  void WriteType(uint32_t tag, std::string_view name, std::string_view unit, Accuracy accuracy) {
    pbf_writer out(top_, tag);
    out.add_uint64(value_type::kType, Intern(name));
    out.add_uint64(value_type::kUnit, Intern(unit));
    out.add_uint64(value_type::kAccuracy, static_cast<uint64_t>(accuracy));
  }

  void WriteSample(SampleId id) {
    const Sample& item = profile_->samples[id];
    pbf_writer out(top_, top::kSample);
    {
      protozero::packed_field_uint64 frames(out, sample::kLocations);
      for (const LocationId frame : profile_->Stack(item.node))
        frames.add_element(uint64_t{frame} + 1);
    }
    {
      protozero::packed_field_int64 values(out, sample::kValues);
      for (const Metric& metric : profile_->metrics) values.add_element(metric.values[id]);
    }
    out.add_uint64(sample::kThread, item.thread);
    // For pprof's -tagfocus and its kin; our own reader takes the thread from the field above.
    const Thread& thread = profile_->threads[item.thread];
    if (profile_->processes.size() > 1 &&
        std::ranges::count(thread.labels, "process", &Label::key) == 0) {
      WriteLabel(out, "process", profile_->processes[thread.process].name);
    }
    if (profile_->threads.size() > 1) WriteLabel(out, "thread", thread.name);
    for (const Label& pair : thread.labels) WriteLabel(out, pair.key, pair.value);
  }

  void WriteLabel(pbf_writer& parent, std::string_view key, std::string_view value) {
    if (value.empty()) return;
    pbf_writer out(parent, sample::kLabel);
    out.add_uint64(label::kKey, Intern(key));
    out.add_uint64(label::kText, Intern(value));
  }

  ObjectId ObjectAt(const Location& at) const {
    return profile_->functions[at.lines.back().function].object;
  }

  void WriteMappings() {
    std::vector<uint64_t> last_addresses(profile_->objects.size());
    for (const Location& at : profile_->locations) {
      last_addresses[ObjectAt(at)] = std::max(last_addresses[ObjectAt(at)], at.address);
    }
    for (ObjectId id = 0; id < last_addresses.size(); ++id) {
      const Object& object = profile_->objects[id];
      pbf_writer out(top_, top::kMapping);
      out.add_uint64(mapping::kId, id + 1);
      out.add_uint64(mapping::kLimit, last_addresses[id] + 1);
      out.add_uint64(mapping::kPath, Intern(object.path));
      out.add_uint64(mapping::kBuildId, Intern(object.build_id));
      // These keep pprof from looking for the file to name its addresses again.
      for (const uint32_t flag : {mapping::kHasFunctions, mapping::kHasFilenames,
                                  mapping::kHasLineNumbers, mapping::kHasInlineFrames}) {
        out.add_bool(flag, true);
      }
      out.add_uint64(mapping::kAllocator, static_cast<uint64_t>(object.allocator));
    }
  }

  void WriteLocation(LocationId id) {
    const Location& at = profile_->locations[id];
    pbf_writer out(top_, top::kLocation);
    out.add_uint64(location::kId, id + 1);
    out.add_uint64(location::kMapping, ObjectAt(at) + 1);
    out.add_uint64(location::kAddress, at.address);
    for (const Line& item : at.lines) {
      pbf_writer inner(out, location::kLine);
      inner.add_uint64(line::kFunction, item.function + 1);
      inner.add_uint64(line::kNumber, item.line);
      if (item.file != profile_->functions[item.function].file) {
        inner.add_uint64(line::kFile, Intern(profile_->files[item.file]));
      }
    }
  }

  // Without a system name, pprof leaves the name whole and so keeps overloads apart.
  void WriteFunction(FunctionId id) {
    const Function& item = profile_->functions[id];
    pbf_writer out(top_, top::kFunction);
    out.add_uint64(function::kId, id + 1);
    out.add_uint64(function::kName, Intern(item.name));
    out.add_uint64(function::kFile, Intern(profile_->files[item.file]));
    out.add_uint64(function::kStartLine, item.start_line);
  }

  void WriteProvenance() {
    constexpr int64_t kSecond = 1'000'000'000;
    const Provenance& made = profile_->provenance;
    top_.add_int64(top::kTimeNanos, made.start_unix_ns);
    top_.add_int64(top::kDurationNanos, made.duration_ns);
    if (FindMetric(*profile_, kCpu) != nullptr) {
      WriteType(top::kPeriodType, kCpu, kNanosecondsUnit, Accuracy::kSampled);
      if (made.requested_freq != 0) top_.add_int64(top::kPeriod, kSecond / made.requested_freq);
    } else if (FindMetric(*profile_, kAllocSpace) != nullptr) {
      WriteType(top::kPeriodType, "space", kBytesUnit, Accuracy::kExact);
      top_.add_uint64(top::kPeriod, std::max<uint64_t>(1, made.sample_bytes));
    }
    for (const Warning& warning : profile_->warnings)
      top_.add_uint64(top::kComment, Intern(warning.text));
    if (!profile_->metrics.empty()) {
      top_.add_uint64(top::kDefaultSampleType, Intern(ChooseMetric(*profile_, "").name));
    }
  }

  const Profile* profile_;
  std::string bytes_;
  pbf_writer top_;
  std::vector<std::string_view> strings_;
  absl::flat_hash_map<std::string_view, uint64_t> string_ids_;
};

}  // namespace
}  // namespace profd::pprof

std::string profd::WritePprof(const Profile& profile) { return pprof::Writer(profile).Write(); }
