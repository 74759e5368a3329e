#include <fmt/format.h>

#include <algorithm>
#include <protozero/exception.hpp>
#include <protozero/varint.hpp>
#include <utility>

#include "common/error.h"
#include "profile/formats/pprof.h"
#include "profile/formats/pprof_extras.h"
#include "profile/formats/tree_encoding.h"
#include "profile/id_map.h"
#include "profile/limits.h"
#include "profile/metrics.h"

namespace profd {
namespace {

class TreeReader {
 public:
  explicit TreeReader(std::string_view bytes)
      : start_(bytes.data()), at_(start_), end_(start_ + bytes.size()) {}

  size_t place() const { return at_ - start_; }

  Profile Read() {
    Require(end_ - start_ <= ptrdiff_t{kMaxFileBytes}, "it is over the limit of 1 GiB");
    Require(Bytes(kTreeMagic.size()) == kTreeMagic, "it is not in the tree encoding");
    if (const uint64_t version = Number(); version != kTreeVersion) {
      throw Error(fmt::format("its tree encoding has version {}, not {}", version, kTreeVersion));
    }
    GetList(profile_.objects);
    GetList(profile_.files);
    Require(!profile_.files.empty() && profile_.files[0].empty(), "the unknown file is missing");
    GetList(profile_.functions);
    GetList(profile_.locations);
    GetNodes();
    CheckNodesDistinct();
    GetSamples();
    for (size_t count = Below(kMaxMetrics + 1, "the count of metrics"); count > 0; --count) {
      GetMetric();
    }
    DecodeExtras(Bytes(Number()), profile_.samples.size(), budget_, profile_);
    for (const Sample& sample : profile_.samples) {
      Require(sample.thread < profile_.threads.size(), "a sample's thread is out of range");
    }
    Require(at_ == end_, "there are bytes after the end");
    return std::move(profile_);
  }

 private:
  static void Require(bool holds, const char* otherwise) {
    if (!holds) throw Error(otherwise);
  }

  uint64_t Number() { return protozero::decode_varint(&at_, end_); }

  [[noreturn, gnu::noinline]] static void ThrowOutOfRange(const char* what) {
    throw Error(std::string(what) + " is out of range");
  }

  static uint32_t InRange(uint64_t number, uint64_t limit, const char* what) {
    if (number >= limit) ThrowOutOfRange(what);
    return static_cast<uint32_t>(number);
  }
  uint32_t Below(uint64_t limit, const char* what) { return InRange(Number(), limit, what); }
  uint32_t Number32(const char* what) { return Below(uint64_t{1} << 32, what); }

  // A later release may have more values. They read as the last one known.
  template <typename Enum>
  Enum EnumUpTo(Enum last) {
    return static_cast<Enum>(std::min(Number(), static_cast<uint64_t>(last)));
  }

  std::string_view Bytes(uint64_t size) {
    Require(size <= static_cast<uint64_t>(end_ - at_), "it is cut short");
    return {std::exchange(at_, at_ + size), size};
  }

  // Every item takes at least a byte, so a false count is found before any memory is taken.
  size_t CheckCount(uint64_t count, size_t item_bytes) {
    Require(count <= static_cast<uint64_t>(end_ - at_), "it is cut short");
    budget_.Spend(count * item_bytes);
    return count;
  }

  template <typename T>
  void GetList(std::vector<T>& items) {
    items.resize(CheckCount(Number(), sizeof(T)));
    for (T& item : items) Get(item);
  }

  void Get(std::string& text) { text = Bytes(Number()); }

  void Get(Object& object) {
    Get(object.path);
    Get(object.build_id);
    object.allocator = EnumUpTo(Allocator::kOther);
  }

  void Get(Function& function) {
    Get(function.name);
    function.object = Below(profile_.objects.size(), "a function's object");
    function.file = Below(profile_.files.size(), "a function's file");
    function.start_line = Number32("a function's line");
  }

  void Get(Line& line) {
    line.function = Below(profile_.functions.size(), "a line's function");
    line.file = Below(profile_.files.size(), "a line's file");
    line.line = Number32("a line's number");
  }

  void Get(Location& location) {
    location.address = Number();
    GetList(location.lines);
    Require(!location.lines.empty(), "a location has no function");
  }

  void GetNodes() {
    const size_t count = 1 + CheckCount(Number(), kBytesPerNode);
    profile_.nodes.resize(count);
    std::vector<uint32_t> depths(count);  // In functions, inlined ones too.
    for (NodeId id = 1; id < count; ++id) {
      const NodeId parent = id - 1 - Below(id, "a node's parent");
      const LocationId location = Below(profile_.locations.size(), "a node's location");
      profile_.nodes[id] = {parent, location};
      const size_t lines = profile_.locations[location].lines.size();
      depths[id] = InRange(depths[parent] + lines, kMaxStackDepth + 1, "the depth of a stack");
      // Views give each inlined function a node of its own.
      if (lines > 1) budget_.Spend((lines - 1) * kBytesPerNode);
    }
  }

  // As in NodeInterner, a node that directly follows its parent needs no entry in the table.
  void CheckNodesDistinct() const {
    constexpr NodeId kAhead = 16;
    const std::vector<Node>& nodes = profile_.nodes;
    const auto key_of = [&](NodeId id) { return PairKey(nodes[id].parent, nodes[id].location); };
    IdMap branches;
    for (NodeId id = 1; id < nodes.size(); ++id) {
      const NodeId ahead = id + kAhead;
      if (ahead < nodes.size() && nodes[ahead].parent + 1 != ahead)
        branches.Prefetch(key_of(ahead));
      const NodeId first_child = nodes[id].parent + 1;
      if (id == first_child) continue;
      Require(key_of(id) != key_of(first_child) && branches.Add(key_of(id), id) == id,
              "a node appears twice");
    }
  }

  void GetSamples() {
    profile_.samples.resize(CheckCount(Number(), sizeof(Sample)));
    uint64_t node = 0;
    for (Sample& sample : profile_.samples) {
      node += static_cast<uint64_t>(protozero::decode_zigzag64(Number()));
      sample.node = InRange(node, profile_.nodes.size(), "a sample's node");
      sample.thread = Number32("a sample's thread");
    }
  }

  void GetMetric() {
    Metric metric;
    Get(metric.name);
    Get(metric.unit);
    Require(!metric.name.empty() && !metric.unit.empty(), "a metric has no name or no unit");
    Require(FindMetric(profile_, metric.name) == nullptr, "a metric appears twice");
    metric.accuracy = EnumUpTo(Accuracy::kPartial);
    metric.values.resize(CheckCount(profile_.samples.size(), sizeof(int64_t)));
    int64_t magnitude = 0;
    for (int64_t& value : metric.values) {
      value = protozero::decode_zigzag64(Number());
      if (value != 0) AddMagnitude(value, magnitude);
    }
    profile_.metrics.push_back(std::move(metric));
  }

  const char* start_;
  const char* at_;
  const char* end_;
  ReadingBudget budget_;
  Profile profile_;
};

}  // namespace

Profile ReadTree(std::string_view bytes) {
  TreeReader reader(bytes);
  const auto damaged = [&](const char* why) {
    return Error(
        fmt::format("cannot read the daemon's profile: at byte {}, {}; use profctl and profd of "
                    "the same release",
                    reader.place(), why));
  };
  try {
    return reader.Read();
  } catch (const protozero::end_of_buffer_exception&) {
    throw damaged("it is cut short");
  } catch (const protozero::exception&) {
    throw damaged("a field is malformed");
  } catch (const Error& error) {
    throw damaged(error.what());
  }
}

Profile ReadTreeOrPprof(std::string_view bytes) {
  return bytes.starts_with(kTreeMagic) ? ReadTree(bytes) : ReadPprof(bytes);
}

}  // namespace profd
