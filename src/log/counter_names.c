#include "log/counter_names.h"

#include "base/status.h"

#include <string.h>

/* clang-format off */
const char *const rcuda_old_counters[] = {
    "achieved_occupancy", "active_cycles", "active_warps", "atom_count", "branch",
    "branch_efficiency", "cta_launched", "divergent_branch", "dram_read_throughput",
    "dram_write_throughput", "elapsed_cycles_sm", "gld_128b", "gld_32b", "gld_64b",
    "gld_coherent", "gld_efficiency", "gld_incoherent", "gld_inst_128bit", "gld_inst_16bit",
    "gld_inst_32bit", "gld_inst_64bit", "gld_inst_8bit", "gld_request", "gld_throughput",
    "gld_transactions", "global_load_requests", "global_store_requests",
    "global_store_transaction", "gred_count", "gst_128b", "gst_32b", "gst_64b", "gst_coherent",
    "gst_efficiency", "gst_incoherent", "gst_inst_128bit", "gst_inst_16bit", "gst_inst_32bit",
    "gst_inst_64bit", "gst_inst_8bit", "gst_request", "gst_throughput", "gst_transactions",
    "inst_executed", "inst_issued", "inst_issued1", "inst_issued2", "inst_replay_overhead",
    "instructions", "ipc", "l1_global_load_hit", "l1_global_load_miss", "l1_local_load_hit",
    "l1_local_load_miss", "l1_local_store_hit", "l1_local_store_miss",
    "l1_shared_bank_conflict", "local_load", "local_store", "prof_trigger_00",
    "prof_trigger_01", "prof_trigger_02", "prof_trigger_03", "prof_trigger_04",
    "prof_trigger_05", "prof_trigger_06", "prof_trigger_07", "shared_ld_bank_conflict",
    "shared_load", "shared_st_bank_conflict", "shared_store", "sm_cta_launched",
    "sm_efficiency", "tex_cache_hit", "tex_cache_miss", "thread_inst_executed",
    "threads_launched", "tlb_hit", "tlb_miss", "uncached_global_load_transaction",
    "warp_execution_efficiency", "warp_serialize", "warps_launched",
};
/* clang-format on */
const size_t rcuda_n_old_counters = RCUDA_COUNT(rcuda_old_counters);

static bool is_plain(rcuda_span word) {
  for (size_t i = 0; i < word.size; i++) {
    if (!strchr("abcdefghijklmnopqrstuvwxyz0123456789_.", rcuda_ascii_lower(word.text[i]))) {
      return false;
    }
  }
  return true;
}

bool rcuda_is_counter(rcuda_span word) {
  for (size_t i = 0; i < rcuda_n_old_counters; i++) {
    if (rcuda_span_is(word, rcuda_old_counters[i])) return true;
  }
  /* Fermi and Kepler numbered these by cache slice, texture unit or scheduler. */
  static const char *const families[] = {
      "l2_subp", "fb_subp", "tex0_",       "tex1_",
      "tex2_",   "tex3_",   "inst_issued", "thread_inst_executed_"};
  for (size_t i = 0; i < RCUDA_COUNT(families); i++) {
    if (rcuda_span_starts(word, families[i])) return is_plain(word);
  }
  return is_plain(word) && memmem(word.text, word.size, "__", 2) != NULL;
}
