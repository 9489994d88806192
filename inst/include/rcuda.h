/* Named timers for sections of CUDA device code. It needs C++11, under nvcc or NVRTC.
 *
 *   RCUDA_START(solve, x, y);   the variables that the section uses
 *   float z = solve(x, y);
 *   RCUDA_STOP(solve, z);       the values that it produces
 *
 * The compiler cannot move work on the listed values out of the section, and may move any other.
 * RCUDA_START declares a variable, so RCUDA_STOP goes in the same scope or one inside it.
 *
 * The times come from cudaTimers(module) in R, and from rcuda::timers() or rcuda::timers_frame()
 * in a program that nvcc builds. Define RCUDA_NO_TIMERS to compile the timers away. */
#ifndef RCUDA_H
#define RCUDA_H

#if defined(__CUDACC__) && !defined(RCUDA_NO_TIMERS)
#include "rcuda/device.h"
#endif

#ifndef __CUDACC_RTC__
#include "rcuda/host.h"
#endif

#if defined(__CUDA_ARCH__) && !defined(RCUDA_NO_TIMERS)
#define RCUDA_START(name, ...)                                                                     \
  const ::rcuda::detail::stopwatch rcuda_timer_##name = ::rcuda::detail::start(__VA_ARGS__)
#define RCUDA_STOP(name, ...)                                                                      \
  ::rcuda::detail::record<::rcuda::detail::key_of(#name)>(#name,                                   \
                                                          rcuda_timer_##name.stop(__VA_ARGS__))
#else
#define RCUDA_START(...) ((void)0)
#define RCUDA_STOP(...) ((void)0)
#endif

#endif
