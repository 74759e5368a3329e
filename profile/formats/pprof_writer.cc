#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "profile/formats/gzip.h"
#include "profile/formats/pprof.h"
#include "profile/formats/pprof_extras.h"
#include "profile/formats/pprof_schema.h"
#include "profile/metrics.h"
#include "profile/stack_walk.h"

namespace profd::pprof {
namespace {

using protozero::pbf_writer;

// A stack as pprof has it: the varints of its locations, leaf first. They are written from the end
// of a buffer backwards, so the callers that a stack shares with the one before stay in place.
class PackedStack {
 public:
  explicit PackedStack(const Profile& profile) : cursor_(profile.nodes) {}

  std::string_view Of(NodeId leaf) {
    sizes_.resize(cursor_.MoveTo(leaf) + 1);
    const size_t room = cursor_.size() * protozero::max_varint_length;
    if (buffer_.size() < room) buffer_.insert(0, room, '\0');
    char* const end = buffer_.data() + buffer_.size();
    for (size_t depth = sizes_.size() - 1; depth < cursor_.size(); ++depth) {
      const uint64_t id = uint64_t{cursor_[depth]} + 1;
      sizes_.push_back(sizes_.back() + protozero::length_of_varint(id));
      protozero::add_varint_to_buffer(end - sizes_.back(), id);
    }
    return {end - sizes_.back(), sizes_.back()};
  }

 private:
  StackCursor cursor_;
  std::string buffer_;
  std::vector<size_t> sizes_{0};  // The bytes of the outermost 0, 1, 2... frames.
};

// pprof's IDs are ours plus one.
class Writer {
 public:
  explicit Writer(const Profile& profile)
      : profile_(&profile), top_(bytes_), stack_(profile), thread_fields_(profile.threads.size()) {
    Intern("");
  }

  void Write(const ByteSink& sink) {
    top_.add_uint64(top::kVersion, kFormatVersion);
    for (const Metric& metric : profile_->metrics) {
      WriteType(top::kSampleType, metric.name, metric.unit, metric.accuracy);
    }
    for (SampleId id = 0; id < profile_->samples.size(); ++id) {
      WriteSample(id);
      if (bytes_.size() < kPieceBytes) continue;
      sink(bytes_);
      bytes_.clear();
    }
    WriteMappings();
    for (LocationId id = 0; id < profile_->locations.size(); ++id) WriteLocation(id);
    for (FunctionId id = 0; id < profile_->functions.size(); ++id) WriteFunction(id);
    WriteProvenance();
    for (const std::string_view text : strings_)
      top_.add_string(top::kString, text.data(), text.size());
    // The extras may be large, so their field is written without another copy of them.
    const std::string extras = EncodeExtras(*profile_);
    const auto type = protozero::pbf_wire_type::length_delimited;
    protozero::add_varint_to_buffer(&bytes_, protozero::tag_and_type(uint32_t{top::kExtras}, type));
    protozero::add_varint_to_buffer(&bytes_, extras.size());
    sink(bytes_);
    sink(extras);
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
    sample_.clear();
    pbf_writer out(sample_);
    const std::string_view frames = stack_.Of(item.node);
    if (!frames.empty()) out.add_bytes(sample::kLocations, frames.data(), frames.size());
    {
      protozero::packed_field_int64 values(out, sample::kValues);
      for (const Metric& metric : profile_->metrics) values.add_element(metric.values[id]);
    }
    top_.add_message(top::kSample, sample_.append(ThreadFields(item.thread)));
  }

  // The fields that all the samples of a thread share.
  const std::string& ThreadFields(ThreadId id) {
    std::string& fields = thread_fields_[id];
    if (!fields.empty()) return fields;
    pbf_writer out(fields);
    out.add_uint64(sample::kThread, id);
    // For pprof's -tagfocus and its kin; our own reader takes the thread from the field above.
    const Thread& thread = profile_->threads[id];
    if (profile_->processes.size() > 1 &&
        std::ranges::count(thread.labels, "process", &Label::key) == 0) {
      WriteLabel(out, "process", profile_->processes[thread.process].name);
    }
    if (profile_->threads.size() > 1) WriteLabel(out, "thread", thread.name);
    for (const Label& pair : thread.labels) WriteLabel(out, pair.key, pair.value);
    return fields;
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
  PackedStack stack_;
  std::string sample_;
  std::vector<std::string> thread_fields_;  // By ThreadId; empty until it is needed.
  std::vector<std::string_view> strings_;
  absl::flat_hash_map<std::string_view, uint64_t> string_ids_;
};

}  // namespace
}  // namespace profd::pprof

void profd::StreamPprof(const Profile& profile, const ByteSink& sink) {
  Gzip([&](const ByteSink& plain) { pprof::Writer(profile).Write(plain); }, sink);
}

std::string profd::WritePprof(const Profile& profile) {
  return CollectBytes([&](const ByteSink& sink) { StreamPprof(profile, sink); });
}
