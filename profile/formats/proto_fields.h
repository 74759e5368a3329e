#pragma once

#include <algorithm>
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
    // No number is shorter than a byte.
    size_t size = numbers.size();
    numbers.resize(std::min(limit, size + packed.size()));
    const char* at = packed.data();
    for (; at != end && size < numbers.size(); ++size) numbers[size] = TakeVarint(at, end);
    numbers.resize(size);
    if (at != end) append(0);  // Throws, since the list is full.
  }

 private:
  // Location IDs of up to three bytes are most of a file. Their lengths vary at random, so they are
  // decoded without a branch on the length.
  static uint64_t TakeVarint(const char*& at, const char* end) {
    if (end - at < 3) return protozero::decode_varint(&at, end);
    const uint32_t first = static_cast<uint8_t>(at[0]);
    const uint32_t has_second = first >> 7;
    const uint32_t second = static_cast<uint8_t>(at[1]) * has_second;
    const uint32_t has_third = second >> 7;
    const uint32_t third = static_cast<uint8_t>(at[2]) * has_third;
    if (third >> 7 != 0) return protozero::decode_varint(&at, end);
    at += 1 + has_second + has_third;
    return (first & 0x7f) | (second & 0x7f) << 7 | third << 14;
  }

  void Expect(protozero::pbf_wire_type type) {
    if (reader_.wire_type() != type)
      throw Error("field " + std::to_string(tag()) + " has the wrong type");
    unread_ = false;
  }

  protozero::pbf_reader reader_;
  bool unread_ = false;
};

}  // namespace profd
