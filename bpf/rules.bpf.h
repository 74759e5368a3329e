#pragma once

// Finds the unwind rule for an address: its mapping, its table's page, its row.

#include "bpf/maps.bpf.h"
#include "unwind/stubs.h"

#define RULE_CACHE_SIZE 65536

// No rule packs to this: the address is in no mapping whose table is loaded.
#define RULE_NOT_LOADED (~0ULL)

union packed_rule {
  struct unwind_rule rule;
  __u64 bits;
};

// Shared without a lock: `check` is the key xor the rule, so a torn entry is a miss.
struct cached_rule {
  __u64 check;
  __u64 bits;
};

static struct cached_rule rule_cache[RULE_CACHE_SIZE];

static __always_inline __u64 mix(__u64 hash, __u64 value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 29);
}

// These are global functions so that the verifier checks each once, not once for every path.

__noinline __u64 search_page(__u32 table, __u32 index, __u32 pc) {
  const struct item_key key = {table, index};
  const struct row_page* page = bpf_map_lookup_elem(&row_pages, &key);
  if (!page) return RULE_NOT_LOADED;
  if (page->rows[0].pc > pc) return 0;
  __u32 found = 0;
  for (__u32 step = PROFD_ROWS_PER_PAGE / 2; step > 0; step /= 2) {
    const __u64 row_pc = page->rows[BOUNDED(found + step, PROFD_ROWS_PER_PAGE - 1)].pc;
    found += step & ((__s64)BOUNDED(row_pc - pc - 1, ~0ULL) >> 63);
  }
  const union packed_rule packed = {page->rows[BOUNDED(found, PROFD_ROWS_PER_PAGE - 1)].rule};
  return packed.bits;
}

__noinline int page_starts_by(__u64 table, __u32 index, __u32 pc) {
  if (index >= table >> 32) return 0;
  const struct item_key key = {table, index};
  const struct row_page* page = bpf_map_lookup_elem(&row_pages, &key);
  return page && page->rows[0].pc <= pc;
}

__noinline int mapping_starts_by(__u64 list, __u32 index, __u64 address) {
  if (index >= list >> 32) return 0;
  const struct item_key key = {list, index};
  const struct code_mapping* mapping = bpf_map_lookup_elem(&code_mappings, &key);
  return mapping && mapping->start <= address;
}

// The first step of a binary search: the greatest power of two that is at most the length.
static __always_inline __u32 first_step(__u64 sequence) {
  __u32 bits = sequence >> 32;
#pragma unroll
  for (int shift = 1; shift < 32; shift *= 2) bits |= bits >> shift;
  return bits - bits / 2;
}

__noinline __u64 search_layout(__u64 list, __u64 address) {
  struct item_key key = {list, 0};
  __u32 step = first_step(list);
  for (int turn = 0; turn < PROFD_MAPPING_INDEX_BITS + 1 && step > 0; turn++, step /= 2) {
    key.index += step * BOUNDED(mapping_starts_by(list, key.index + step, address), 1);
  }
  const struct code_mapping* mapping = bpf_map_lookup_elem(&code_mappings, &key);
  if (!mapping || address < mapping->start || address >= mapping->end) return RULE_NOT_LOADED;
  const __u64 pc = address - mapping->base;
  const __u64 table = mapping->table;
  if (table == 0 || pc >> 32 != 0) return 0;
  if (table >> 32 == 0) return (union packed_rule){unwind_stub_rule(table, pc)}.bits;

  __u32 page = 0;
  step = first_step(table);
  for (int turn = 0; turn < PROFD_PAGE_INDEX_BITS + 1 && step > 0; turn++, step /= 2) {
    page += step * BOUNDED(page_starts_by(table, page + step, pc), 1);
  }
  return search_page(table, page, pc);
}

static __always_inline union packed_rule find_rule(__u64 list, __u64 address) {
  const __u64 key = mix(mix(0, list), address);
  struct cached_rule* cached = &rule_cache[BOUNDED(key >> 40, RULE_CACHE_SIZE - 1)];
  union packed_rule packed = {.bits = *(volatile __u64*)&cached->bits};
  if ((cached->check ^ packed.bits) == key) return packed;
  packed.bits = search_layout(list, address);
  if (packed.bits != RULE_NOT_LOADED)
    *cached = (struct cached_rule){key ^ packed.bits, packed.bits};
  return packed;
}
