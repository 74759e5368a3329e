#pragma once

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "common/error.h"

namespace profd {

// Steps through the fields of an untrusted protobuf message. Damage throws an Error or a
// protozero::exception.
class ProtoFields {
 public:
  explicit ProtoFields(std::string_view message) : reader_(message.data(), message.size()) {}

  // Skips the current field if it was not read.
  bool Next() {
    if (unread_) reader_.skip();
    unread_ = reader_.next();
    return unread_;
  }

  uint32_t tag() const { return reader_.tag(); }
  size_t remaining() const { return reader_.length(); }
  bool is_number() const { return reader_.wire_type() == protozero::pbf_wire_type::varint; }

  uint64_t Number() {
    Expect(protozero::pbf_wire_type::varint);
    return reader_.get_uint64();
  }

  double Real() {
    Expect(protozero::pbf_wire_type::fixed64);
    return reader_.get_double();
  }

  std::string_view Bytes() {
    Expect(protozero::pbf_wire_type::length_delimited);
    const protozero::data_view view = reader_.get_view();
    return {view.data(), view.size()};
  }

  // Appends a repeated field, packed or not, to a list that may hold `limit` numbers.
  void AppendNumbers(std::vector<uint64_t>& numbers, size_t limit, const char* what) {
    const auto append = [&](uint64_t number) {
      if (numbers.size() == limit) throw Error("more than " + std::to_string(limit) + " " + what);
      numbers.push_back(number);
    };
    if (is_number()) return append(Number());
    const std::string_view packed = Bytes();
    const char* const end = packed.data() + packed.size();
    for (const char* at = packed.data(); at != end;) append(protozero::decode_varint(&at, end));
  }

 private:
  void Expect(protozero::pbf_wire_type type) {
    if (reader_.wire_type() != type)
      throw Error("field " + std::to_string(tag()) + " has the wrong type");
    unread_ = false;
  }

  protozero::pbf_reader reader_;
  bool unread_ = false;
};

}  // namespace profd
