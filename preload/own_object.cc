#include "preload/own_object.h"

#include "preload/objects.h"

namespace profd::preload {

int FindObjectOrOwn(uintptr_t address, FoundObject* result) {
  if (!own_code.Contains(address)) return libc.find_object(address, result);
  static link_map map;
  const LoadedObject own = OwnObject();
  map = {own.bias(), const_cast<char*>(own.path()),
         PointerTo<Elf64_Dyn>(own.Segment(PT_DYNAMIC).begin)};
  result->flags = 0;
  result->begin = own_code.begin;
  result->end = own_code.end;
  result->map = &map;
  result->eh_frame_index = own.Segment(PT_GNU_EH_FRAME).begin;
  return 0;
}

int IterateObjectsAndOwn(int (*visit)(dl_phdr_info*, size_t, void*), void* data) {
  struct Visitor {
    decltype(visit) function;
    void* data;
  } visitor{visit, data};
  // Callers rely on the lock that is held during the iteration, so the library is visited inside
  // it, after the C library.
  const auto visit_both = [](dl_phdr_info* info, size_t size, void* state) {
    const auto [function, argument] = *static_cast<Visitor*>(state);
    const bool is_c_library =
        LoadedObject(*info).Extent().Contains(reinterpret_cast<uintptr_t>(libc.iterate_objects));
    dl_phdr_info own = DescribeObject(own_code.begin, OwnObject().path());
    own.dlpi_adds = info->dlpi_adds;
    own.dlpi_subs = info->dlpi_subs;
    const int result = function(info, size, argument);
    return result == 0 && is_c_library ? function(&own, sizeof(own), argument) : result;
  };
  return libc.iterate_objects(visit_both, &visitor);
}

}  // namespace profd::preload
