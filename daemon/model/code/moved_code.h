#pragma once

// Some servers copy their code to huge pages and map those in its place, after which /proc shows no
// file there. The file's other segments remain, and identify the code between them.

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "daemon/base/proc.h"
#include "daemon/model/code/code_file.h"

namespace profd {

// Returns null if the file cannot be opened.
using MappedFileOpener = std::function<std::shared_ptr<CodeFile>(const MappedCode&)>;

struct MovedCode {
  MappedCode code;  // As the file was mapped at first.
  std::shared_ptr<CodeFile> file;
};

// `mappings` are all those of the process, in order. Only code with the file's bytes is found.
std::vector<MovedCode> FindMovedCode(pid_t thread, std::span<const MappedCode> mappings,
                                     const MappedFileOpener& open_file);

}  // namespace profd
