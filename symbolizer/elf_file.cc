#include "symbolizer/elf_file.h"

#include <fcntl.h>

#include <algorithm>
#include <tuple>

#include "common/error.h"
#include "symbolizer/go_functions.h"
#include "symbolizer/unwind/call_frames.h"

namespace profd {
namespace {

UniqueFd OpenElfPath(const std::string& path) {
  UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) ThrowErrno("cannot open " + path);
  return file;
}

std::string_view SymbolName(Elf* elf, size_t strings, const GElf_Sym& symbol) {
  const char* text = elf_strptr(elf, strings, symbol.st_name);
  const std::string_view name = text ? text : "";
  return name.substr(0, name.find('@'));
}

void AppendSymbols(const ElfImage& image, const ElfSection& table, int wanted_type,
                   std::vector<FunctionSymbol>& symbols) {
  Elf_Data* data = elf_getdata(table.handle, nullptr);
  GElf_Sym symbol;
  for (int i = 0; gelf_getsym(data, i, &symbol); ++i) {
    const int type = GELF_ST_TYPE(symbol.st_info);
    if ((type == STT_GNU_IFUNC ? STT_FUNC : type) != wanted_type) continue;
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS) continue;
    const std::string_view name = SymbolName(image.elf(), table.header.sh_link, symbol);
    if (name.empty()) continue;
    const int binding = GELF_ST_BIND(symbol.st_info);
    symbols.push_back({.name = name,
                       .address = symbol.st_value,
                       .size = symbol.st_size,
                       .exported = table.header.sh_type == SHT_DYNSYM,
                       .global = binding != STB_LOCAL,
                       .weak = binding == STB_WEAK,
                       .indirect = type == STT_GNU_IFUNC});
  }
}

std::vector<FunctionSymbol> ReadSymbols(const ElfFile& file, int type) {
  std::vector<FunctionSymbol> symbols;
  const bool is_stripped = !file.image().FindSection(".symtab");
  if (type == STT_FUNC && is_stripped) symbols = ReadGoFunctions(file.image());
  const ElfImage* mini = is_stripped ? file.image().MiniDebugInfo() : nullptr;
  for (const ElfImage* image : {&file.image(), file.debug_image(), mini}) {
    if (!image) continue;
    for (const ElfSection& section : image->sections()) {
      if (section.header.sh_type == SHT_SYMTAB || section.header.sh_type == SHT_DYNSYM) {
        AppendSymbols(*image, section, type, symbols);
      }
    }
  }
  // Of a symbol that several tables hold, the exported copy comes first and stays.
  std::sort(symbols.begin(), symbols.end(), [](const auto& a, const auto& b) {
    return std::tie(a.address, a.name, b.exported) < std::tie(b.address, b.name, a.exported);
  });
  const auto same = [](const auto& a, const auto& b) {
    return a.address == b.address && a.name == b.name;
  };
  symbols.erase(std::unique(symbols.begin(), symbols.end(), same), symbols.end());
  return symbols;
}

void AppendGotSlots(Elf* elf, const ElfSection& relocations, std::map<uint64_t, GotSlot>& slots) {
  Elf_Scn* table = elf_getscn(elf, relocations.header.sh_link);
  GElf_Shdr table_header{};
  gelf_getshdr(table, &table_header);
  Elf_Data* symbols = elf_getdata(table, nullptr);
  Elf_Data* data = elf_getdata(relocations.handle, nullptr);
  GElf_Rela relocation;
  for (int i = 0; gelf_getrela(data, i, &relocation); ++i) {
    const auto type = GELF_R_TYPE(relocation.r_info);
    GElf_Sym symbol;
    if (type == R_X86_64_IRELATIVE) {
      slots[relocation.r_offset] = {.target = static_cast<uint64_t>(relocation.r_addend),
                                    .indirect = true};
    } else if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
               gelf_getsym(symbols, static_cast<int>(GELF_R_SYM(relocation.r_info)), &symbol)) {
      slots[relocation.r_offset] = {.name = SymbolName(elf, table_header.sh_link, symbol),
                                    .target = symbol.st_shndx == SHN_UNDEF ? 0 : symbol.st_value,
                                    .indirect = GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC};
    }
  }
}

}  // namespace

ElfFile::ElfFile(const std::string& path) : ElfFile(OpenElfPath(path), path) {}

ElfFile::ElfFile(UniqueFd file, std::string path)
    : path_(std::move(path)), image_(std::move(file)) {}

ElfFile::~ElfFile() = default;

void ElfFile::SetDebugImage(std::unique_ptr<ElfImage> debug_image) {
  functions_.reset();
  labels_.reset();
  frames_.reset();
  debug_image_ = std::move(debug_image);
}

std::string ElfFile::Soname() const {
  const std::vector<std::string> names = image_.DynamicStrings(DT_SONAME);
  return names.empty() ? "" : names.front();
}

bool ElfFile::IsGo() const {
  return image_.FindSection(".go.buildinfo") || image_.FindSection(".note.go.buildid") ||
         image_.FindSection(".gopclntab");
}

const std::vector<FunctionSymbol>& ElfFile::Functions() {
  if (!functions_) functions_ = ReadSymbols(*this, STT_FUNC);
  return *functions_;
}

std::span<const FunctionSymbol> ElfFile::FunctionsAt(uint64_t address) {
  const auto [first, last] =
      std::equal_range(Functions().begin(), Functions().end(), FunctionSymbol{.address = address},
                       [](const auto& a, const auto& b) { return a.address < b.address; });
  return {first, last};
}

const std::vector<FunctionSymbol>& ElfFile::Labels() {
  if (!labels_) labels_ = ReadSymbols(*this, STT_NOTYPE);
  return *labels_;
}

CallFrames& ElfFile::Frames() {
  if (!frames_) frames_ = std::make_unique<CallFrames>(image_, debug_image_.get());
  return *frames_;
}

const std::vector<AddressRange>& ElfFile::FrameRanges() { return Frames().ranges(); }

std::optional<AddressRange> ElfFile::FrameRangeAt(uint64_t address) {
  const AddressRange* range = FindRange(FrameRanges(), address);
  return range ? std::optional(*range) : std::nullopt;
}

unwind_rule ElfFile::RuleAt(uint64_t address) { return Frames().RuleFrom(address).rule; }

Bytes ElfFile::CodeAt(uint64_t address) const {
  const GElf_Phdr* segment = image_.SegmentAt(address);
  return segment && (segment->p_flags & PF_X) ? image_.BytesAt(address) : Bytes();
}

std::optional<uint64_t> ElfFile::FileOffset(uint64_t address) const {
  const GElf_Phdr* segment = image_.SegmentAt(address);
  if (!segment) return std::nullopt;
  return segment->p_offset + (address - segment->p_vaddr);
}

std::optional<GotSlot> ElfFile::GotSlotAt(uint64_t address) {
  if (!got_slots_) {
    got_slots_.emplace();
    for (const ElfSection& section : image_.sections()) {
      if (section.header.sh_type == SHT_RELA) AppendGotSlots(image_.elf(), section, *got_slots_);
    }
  }
  const auto slot = got_slots_->find(address);
  return slot == got_slots_->end() ? std::nullopt : std::optional(slot->second);
}

}  // namespace profd
