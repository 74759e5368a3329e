#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <utility>

#include "profile/formats/pprof_extras.h"
#include "profile/formats/tree_encoding.h"

namespace profd {
namespace {

class TreeWriter {
 public:
  void PutStacks(const Profile& profile) {
    Put(kTreeVersion);
    PutList(profile.objects);
    PutList(profile.files);
    PutList(profile.functions);
    PutList(profile.locations);
    PutNodes(profile.nodes);
    PutSamples(profile.samples);
    PutList(profile.metrics);
  }

  std::string Finish(const std::string& extras) {
    Put(extras);
    // The daemon keeps these bytes for a long time.
    bytes_.shrink_to_fit();
    return std::move(bytes_);
  }

 private:
  void Put(uint64_t number) { protozero::add_varint_to_buffer(&bytes_, number); }
  void PutSigned(int64_t number) { Put(protozero::encode_zigzag64(number)); }

  void Put(const std::string& text) {
    Put(text.size());
    bytes_ += text;
  }

  template <typename T>
  void PutList(const std::vector<T>& items) {
    Put(items.size());
    for (const T& item : items) Put(item);
  }

  void Put(const Object& object) {
    Put(object.path);
    Put(object.build_id);
    Put(static_cast<uint64_t>(object.allocator));
  }

  void Put(const Function& function) {
    Put(function.name);
    Put(function.object);
    Put(function.file);
    Put(function.start_line);
  }

  void Put(const Line& line) {
    Put(line.function);
    Put(line.file);
    Put(line.line);
  }

  void Put(const Location& location) {
    Put(location.address);
    PutList(location.lines);
  }

  // Most nodes directly follow their parent, so the distance to it takes one byte.
  void PutNodes(const std::vector<Node>& nodes) {
    Put(nodes.size() - 1);
    for (NodeId id = 1; id < nodes.size(); ++id) {
      Put(id - 1 - nodes[id].parent);
      Put(nodes[id].location);
    }
  }

  void PutSamples(const std::vector<Sample>& samples) {
    Put(samples.size());
    int64_t previous = 0;
    for (const Sample& sample : samples) {
      PutSigned(int64_t{sample.node} - previous);
      Put(sample.thread);
      previous = sample.node;
    }
  }

  void Put(const Metric& metric) {
    Put(metric.name);
    Put(metric.unit);
    Put(static_cast<uint64_t>(metric.accuracy));
    for (const int64_t value : metric.values) PutSigned(value);
  }

  std::string bytes_{kTreeMagic};
};

}  // namespace

std::string WriteTree(const Profile& profile) {
  TreeWriter writer;
  writer.PutStacks(profile);
  return writer.Finish(EncodeExtras(profile));
}

std::string WriteTree(Profile&& profile) {
  TreeWriter writer;
  writer.PutStacks(profile);
  profile.nodes = std::vector<Node>();
  profile.samples = std::vector<Sample>();
  profile.metrics.clear();
  const std::string extras = EncodeExtras(std::exchange(profile, {}));
  return writer.Finish(extras);
}

}  // namespace profd
