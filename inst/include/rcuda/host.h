/* Reads the timers in a program or library that nvcc builds. Any C++ file in it may call these. */
#ifndef RCUDA_TIMER_HOST_H
#define RCUDA_TIMER_HOST_H

#include "summary.h"

#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

/* Hidden, so that each shared library has its own list, and can be unloaded. */
#define RCUDA_LOCAL __attribute__((visibility("hidden"))) inline

namespace rcuda {
namespace detail {

/* Copies one translation unit's table, and returns the device's peak clock in MHz. */
typedef double (*table_reader)(rcuda_timer_table *table);

RCUDA_LOCAL std::vector<table_reader> &table_readers() {
  static std::vector<table_reader> readers;
  return readers;
}

#ifdef RCUDA_TIMER_DEVICE_H
static double read_table(rcuda_timer_table *table) {
  int device = 0;
  int khz = 0;
  cudaError_t error = cudaDeviceSynchronize();
  if (!error) error = cudaGetDevice(&device);
  if (!error) error = cudaDeviceGetAttribute(&khz, cudaDevAttrClockRate, device);
  if (!error) error = cudaMemcpyFromSymbol(table, rcuda_timers_v1, sizeof *table);
  if (!error) return khz / 1000.0;
  throw std::runtime_error(std::string("Cannot read the timers: ") + cudaGetErrorString(error));
}

__attribute__((constructor)) static void list_table() {
  table_readers().push_back(read_table);
}
#endif

} // namespace detail

/* Waits for the current device, and gives what each timer has counted on it, in order of name.
 * Throws std::runtime_error if CUDA fails. */
RCUDA_LOCAL std::vector<rcuda_timer_row> timers() {
  std::unique_ptr<rcuda_timer_table> table(new rcuda_timer_table);
  std::map<std::string, rcuda_timer_total> totals;
  for (detail::table_reader read : detail::table_readers()) {
    double peak_mhz = read(table.get());
    for (int slot = 0; slot <= RCUDA_MAX_TIMERS; slot++) {
      const char *name = rcuda_timer_name(table.get(), slot);
      if (name) rcuda_timer_add(&totals[name], name, table.get(), slot, peak_mhz);
    }
  }
  std::vector<rcuda_timer_row> rows;
  rows.reserve(totals.size());
  for (const auto &total : totals)
    rows.push_back(rcuda_timer_summarise(&total.second));
  return rows;
}

} // namespace rcuda

#ifdef R_INTERNALS_H_
#include "data_frame.h"

namespace rcuda {

/* The data frame that cudaTimers() gives, or an R error. Include Rcpp.h or Rinternals.h first. */
RCUDA_LOCAL SEXP timers_frame() {
  static std::vector<rcuda_timer_row> rows; /* static, as R's errors run no destructor */
  static std::string failure;
  try {
    rows = timers();
    return rcuda_timer_data_frame(rows.data(), (int)rows.size());
  } catch (const std::exception &caught) {
    failure = caught.what();
  }
  (Rf_error)("%s", failure.c_str());
}

} // namespace rcuda
#endif

#undef RCUDA_LOCAL

#endif
