/* The device code behind RCUDA_START and RCUDA_STOP.
 *
 * Both compilers, NVVM and ptxas, move code past a clock read unless data flows between the two.
 * So a read waits for a test of the values that must come before it, and is mixed into those that
 * must come after. A zero that is loaded from memory keeps both from changing anything. */
#ifndef RCUDA_TIMER_DEVICE_H
#define RCUDA_TIMER_DEVICE_H

#include "table.h"

#ifdef __CUDACC_RTC__
extern "C" {
__device__ rcuda_timer_table rcuda_timers_v1;
}
#else
static __device__ rcuda_timer_table rcuda_timers_v1;
#endif

#define RCUDA_INLINE static __device__ __forceinline__

namespace rcuda {
namespace detail {

typedef unsigned long long u64;

/* FNV-1a, never 0. */
__host__ __device__ constexpr u64 key_of(const char *name, u64 hash = 0xcbf29ce484222325ULL) {
  return *name ? key_of(name + 1, (hash ^ (unsigned char)*name) * 0x100000001b3ULL) : hash | 1;
}

template <class T> struct words_of {
  enum { count = (sizeof(T) + 3) / 4 };
  unsigned words[count];
  __device__ __forceinline__ explicit words_of(const T &value) {
    words[count - 1] = 0;
    memcpy(words, (const void *)&value, sizeof(T));
  }
};

/* Returns 0, once every value has been computed. */
RCUDA_INLINE unsigned await(unsigned zero) {
  return zero;
}

template <class T, class... Rest>
RCUDA_INLINE unsigned await(unsigned zero, const T &value, const Rest &...rest) {
  const words_of<T> bits(value);
#pragma unroll
  for (int i = 0; i < bits.count; i++)
    asm volatile("and.b32 %0, %0, %1;" : "+r"(zero) : "r"(bits.words[i]));
  return await(zero, rest...);
}

/* ptxas would run a predicated clock read early and select its result. It cannot do that with an
 * event, and keeps the two in order. A branch would do too, but its cost varies. */
RCUDA_INLINE u64 read_clock_after(unsigned zero) {
  u64 cycles;
  asm volatile("{ .reg .pred never; setp.ne.u32 never, %1, 0; @never pmevent 0;"
               " mov.u64 %0, %%clock64; }"
               : "=l"(cycles)
               : "r"(zero)
               : "memory");
  return cycles;
}

RCUDA_INLINE unsigned read_nanoseconds() {
  unsigned ns;
  asm volatile("mov.u32 %0, %%globaltimer_lo;" : "=r"(ns));
  return ns;
}

/* Leaves the value as it was, but not known until `cycles` is. */
template <class T> RCUDA_INLINE void hold_one(unsigned zero, unsigned cycles, T &value) {
  words_of<T> bits(value);
#pragma unroll
  for (int i = 0; i < bits.count; i++)
    asm volatile("mad.lo.u32 %0, %1, %2, %0;" : "+r"(bits.words[i]) : "r"(cycles), "r"(zero));
  memcpy((void *)&value, bits.words, sizeof(T));
}

/* An offset keeps what the compiler knows of a pointer, such as that it is to shared memory. */
template <class T> RCUDA_INLINE void hold_one(unsigned zero, unsigned cycles, T *&pointer) {
  unsigned offset = 0;
  hold_one(zero, cycles, offset);
  pointer = (T *)((char *)pointer + offset);
}

template <class T>
RCUDA_INLINE void hold_one(unsigned zero, unsigned cycles, T *__restrict__ &pointer) {
  T *plain = pointer;
  hold_one(zero, cycles, plain);
  pointer = plain;
}

template <class T> RCUDA_INLINE void hold_one(unsigned, unsigned, const T &) {
  static_assert(sizeof(T) == 0, "RCUDA_START takes variables that are not const: list a copy");
}

RCUDA_INLINE void hold(unsigned, unsigned) {}

template <class T, class... Rest>
RCUDA_INLINE void hold(unsigned zero, unsigned cycles, T &value, Rest &...rest) {
  hold_one(zero, cycles, value);
  hold(zero, cycles, rest...);
}

struct reading {
  u64 cycles, overhead; /* the cycles include the overhead */
  unsigned ns;
};

struct stopwatch {
  unsigned zero, start_ns;
  u64 empty_start, start;

  template <class... Values>
  __device__ __forceinline__ reading stop(const Values &...values) const {
    u64 end = read_clock_after(await(zero, values...));
    unsigned end_ns = read_nanoseconds();
    /* Held, so that the subtraction does not land inside the section. */
    u64 begun = empty_start;
    hold(zero, (unsigned)end, begun);
    return reading{end - start, start - begun, end_ns - start_ns};
  }
};

/* An empty section comes first, with the same instructions. Its length is the timer's overhead. */
template <class... Values> RCUDA_INLINE stopwatch start(Values &&...values) {
  stopwatch watch;
  asm volatile("ld.u32 %0, [%1];" : "=r"(watch.zero) : "l"(&rcuda_timers_v1.zero));
  read_clock_after(await(watch.zero, values...)); /* only for its wait */
  watch.start_ns = read_nanoseconds();
  watch.empty_start = read_clock_after(await(watch.zero, values...));
  hold(watch.zero, (unsigned)watch.empty_start, values...);
  watch.start = read_clock_after(await(watch.zero, values...));
  hold(watch.zero, (unsigned)watch.start, values...);
  return watch;
}

RCUDA_INLINE rcuda_timer_histogram *slot_of(u64 key, const char *name) {
  rcuda_timer_table &table = rcuda_timers_v1;
#pragma unroll 1
  for (unsigned probe = 0; probe < RCUDA_MAX_TIMERS; probe++) {
    unsigned slot = ((unsigned)(key >> 32) + probe) % RCUDA_MAX_TIMERS;
    u64 owner = table.keys[slot]; /* a key never changes, so only a cached 0 can be stale */
    if (owner == 0) owner = atomicCAS(&table.keys[slot], 0ULL, key);
    if (owner == 0) {
#pragma unroll 1
      for (int i = 0; name[i]; i++)
        table.slots[slot].name[i] = name[i];
    }
    if (owner == 0 || owner == key) return &table.slots[slot];
  }
  return &table.slots[RCUDA_MAX_TIMERS];
}

/* Every thread counts, but one lane adds for all those that read the same as it did. */
template <u64 key, unsigned size> RCUDA_INLINE void record(const char (&name)[size], reading time) {
  static_assert(size <= RCUDA_TIMER_NAME_BYTES, "a timer's name has at most 63 characters");
  unsigned bin = rcuda_timer_bin(time.cycles > time.overhead ? time.cycles - time.overhead : 0);
  unsigned lanes = __activemask();
  unsigned lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  unsigned leader = __ffs(lanes) - 1;
  bool is_like_leader = bin == __shfl_sync(lanes, bin, leader);
  unsigned n_alike = __popc(__ballot_sync(lanes, is_like_leader));
  if (lane == leader || !is_like_leader) {
    atomicAdd(&slot_of(key, name)->bins[bin], (u64)(is_like_leader ? n_alike : 1));
    /* Much longer than a step of the nanosecond timer, but too short for its 32 bits to wrap. */
    if (time.cycles >= 1 << 16 && time.cycles < 1 << 29) {
      atomicAdd(&rcuda_timers_v1.long_cycles, time.cycles + time.overhead);
      atomicAdd(&rcuda_timers_v1.long_ns, (u64)time.ns);
    }
  }
  __syncwarp(lanes);
}

} // namespace detail
} // namespace rcuda

#undef RCUDA_INLINE

#endif
