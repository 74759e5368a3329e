#include "profile/formats/pprof_sections.h"

#include "profile/formats/pprof_schema.h"
#include "profile/formats/proto_fields.h"

namespace profd::pprof {

void Sections::Scan() {
  for (ProtoFields fields(file_); fields.Next(); place_ = file_.size() - fields.remaining()) {
    const uint32_t tag = fields.tag();
    if (tag <= top::kString || tag == top::kPeriodType) {
      // The memory that an entry uses once it is decoded and indexed.
      constexpr size_t kEntryBytes = 128;
      budget_.Spend(kEntryBytes);
      messages_.at(tag).push_back(fields.Bytes());
    } else if (tag < kTags && tag != top::kComment) {
      numbers_.at(tag) = fields.Number();
    } else if (tag == top::kVersion) {
      version_ = fields.Number();
      if (version_ > kFormatVersion) return;
    } else if (tag == top::kExtras) {
      extras_ = fields.Bytes();
    }
  }
  const std::vector<std::string_view>& strings = messages(top::kString);
  if (strings.empty() || !strings.front().empty()) {
    throw Error("the string table is missing or does not begin with the empty string");
  }
}

std::string Sections::Text(uint64_t index) {
  const std::vector<std::string_view>& strings = messages(top::kString);
  if (index >= strings.size()) throw Error("string " + std::to_string(index) + " is not defined");
  budget_.Spend(strings[index].size());
  return std::string(strings[index]);
}

std::string_view Sections::Enter(std::string_view message) {
  if (!message.empty()) place_ = message.data() - file_.data();
  return message;
}

Numbers::Numbers(std::string_view message) {
  for (ProtoFields fields(message); fields.Next();) {
    const uint32_t tag = fields.tag();
    if (!fields.is_number()) continue;
    if (tag < low_.size()) {
      low_.at(tag) = fields.Number();
    } else if (tag == kOurField) {
      ours_ = fields.Number();
      has_ours_ = true;
    }
  }
}

}  // namespace profd::pprof
