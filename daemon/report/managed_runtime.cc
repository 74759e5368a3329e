#include "daemon/report/managed_runtime.h"

#include "profile/text.h"

namespace profd {
namespace {

constexpr ManagedRuntime kJava{
    "Java heap", "`jcmd PID GC.class_histogram`",
    "run `jcmd PID Compiler.perfmap` before the report, or start java with "
    "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit; -XX:+PreserveFramePointer gives its "
    "callers"};
constexpr ManagedRuntime kNode{
    "JavaScript heap", "`node --heap-prof`",
    "start node with --perf-basic-prof --interpreted-frames-native-stack"};
constexpr ManagedRuntime kGo{"Go heap", "Go's own runtime/pprof", "",
                             "a goroutine that waits holds no thread, and is not seen; for that, "
                             "use Go's own block and mutex profiles"};

}  // namespace

const ManagedRuntime* FindManagedRuntime(const TracedProcess& traced) {
  for (const Mapping& mapping : traced.space.Live()) {
    const std::string_view name = BaseName(mapping.path);
    if (name == "libjvm.so") return &kJava;
    if (name == "node" || name == "nodejs" || name.starts_with("libnode.so")) return &kNode;
    if (mapping.file && mapping.file->summary().is_go) return &kGo;
  }
  return nullptr;
}

}  // namespace profd
