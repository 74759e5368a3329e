#include "daemon/sources/library/remote_control.h"

#include <array>
#include <cstddef>
#include <cstring>

#include "common/library_path.h"
#include "preload/channel.h"

namespace profd {

using channel::Control;

bool ControlState::IsKnownVersion() const {
  return version >= channel::kOldestVersion && version <= channel::kVersion;
}

std::string ControlState::Obstacle() const {
  if (!IsKnownVersion()) return "its library is of another version of profd";
  if (bypassed) return "its allocator is inside the executable";
  return sandboxed ? "it has put itself in a sandbox" : "";
}

bool IsLibrary(const MappedCode& area) {
  return area.name().find(kLibraryName) != std::string_view::npos;
}

std::optional<RemoteControl> RemoteControl::Find(const RemoteProcess& process) {
  for (const MappedCode& area : process.Areas()) {
    if (area.file_offset != 0 || !IsLibrary(area)) continue;
    const uint64_t address = process.FindSymbol(area.start, channel::kControlSymbol);
    if (address != 0) return RemoteControl(process, address);
  }
  return std::nullopt;
}

std::optional<ControlState> RemoteControl::Read() const {
  const auto bytes = process_->Read<std::array<uint8_t, sizeof(Control)>>(address_);
  if (!bytes) return std::nullopt;
  ControlState state{
      .was_idle = (*bytes)[offsetof(Control, process.was_idle)] != 0,
      .bypassed = (*bytes)[offsetof(Control, program.bypassed)] != 0,
      .half_hooked = (*bytes)[offsetof(Control, program.half_hooked)] != 0 ||
                     (*bytes)[offsetof(Control, program.unsearched)] != 0,
      .sandboxed = (*bytes)[offsetof(Control, program.sandboxed)] != 0,
      .no_room = (*bytes)[offsetof(Control, process.no_room)] != 0,
      .heeds_follow_until = (*bytes)[offsetof(Control, program.heeds_follow_until)] != 0};
  std::memcpy(&state.version, &(*bytes)[offsetof(Control, program.version)], sizeof(state.version));
  std::memcpy(&state.gate, &(*bytes)[offsetof(Control, process.gate)], sizeof(state.gate));
  std::memcpy(&state.region, &(*bytes)[offsetof(Control, process.region)], sizeof(state.region));
  std::memcpy(&state.region_file, &(*bytes)[offsetof(Control, process.region_file)],
              sizeof(state.region_file));
  if (state.version > channel::kOldestVersion) {
    state.allocators.emplace(channel::kMaxAllocators);
    std::memcpy(state.allocators->data(), &(*bytes)[offsetof(Control, program.allocators)],
                sizeof(Control::Program::allocators));
    std::erase(*state.allocators, 0);
  }
  return (state.version & ~0xffU) == channel::kVersionMark ? state : ControlState{};
}

std::optional<ControlState> ReadControlState(pid_t pid) {
  const RemoteProcess process(pid);
  const std::optional<RemoteControl> control = RemoteControl::Find(process);
  return control ? control->Read() : std::nullopt;
}

std::vector<uint64_t> RemoteControl::RedirectedFunctions() const {
  using Table = decltype(Control::Program::redirected);
  const Table table =
      process_->Read<Table>(address_ + offsetof(Control, program.redirected)).value_or(Table{});
  std::vector<uint64_t> functions(table.begin(), table.end());
  std::erase(functions, 0);
  return functions;
}

MappedCode RemoteControl::Extent() const {
  const auto read = [&](size_t offset) {
    return process_->Read<uint64_t>(address_ + offset).value_or(0);
  };
  return {read(offsetof(Control, program.start)), read(offsetof(Control, program.end))};
}

void RemoteControl::AskForSession(bool wanted) const {
  process_->WriteValue(address_ + offsetof(Control, process.gate),
                       static_cast<uint8_t>(wanted ? channel::kGateAsked : 0));
}

void RemoteControl::FollowChildrenUntil(int64_t heartbeat) const {
  process_->WriteValue(address_ + offsetof(Control, program.follow_until), heartbeat);
}

void RemoteControl::DescribeInterpreter(const script_layout& layout) const {
  process_->WriteValue(address_ + offsetof(Control, program.script), layout);
}

void RemoteControl::MarkSearched() const {
  process_->WriteValue(address_ + offsetof(Control, program.unsearched), false);
}

}  // namespace profd
