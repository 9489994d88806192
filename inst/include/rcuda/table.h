/* What the timers of one module keep on the device. C and C++, with no other header.
 *
 * Counts only ever grow. A reader takes the difference between two copies, so readers cannot
 * disturb each other. Compiled modules hold this layout: a change needs a new symbol. */
#ifndef RCUDA_TIMER_TABLE_H
#define RCUDA_TIMER_TABLE_H

#define RCUDA_TIMER_SYMBOL "rcuda_timers_v1"

enum {
  RCUDA_MAX_TIMERS = 32,
  RCUDA_TIMER_NAME_BYTES = 64,
  /* One bin a cycle below 256, then 128 bins to each doubling, up to 2^40 cycles. */
  RCUDA_TIMER_STEP_BITS = 7,
  RCUDA_TIMER_BINS = (40 - RCUDA_TIMER_STEP_BITS + 1) << RCUDA_TIMER_STEP_BITS
};

typedef struct {
  char name[RCUDA_TIMER_NAME_BYTES];
  unsigned long long bins[RCUDA_TIMER_BINS];
} rcuda_timer_histogram;

typedef struct {
  unsigned long long zero;                   /* always 0, which no compiler can know */
  unsigned long long long_cycles, long_ns;   /* sums over long sections, for the clock's rate */
  unsigned long long keys[RCUDA_MAX_TIMERS]; /* hashes of the names; 0 is a free slot */
  rcuda_timer_histogram slots[RCUDA_MAX_TIMERS + 1]; /* the last is for names with no slot */
} rcuda_timer_table;

#ifdef __CUDACC__
#define RCUDA_ANYWHERE __host__ __device__
#else
#define RCUDA_ANYWHERE
#endif

RCUDA_ANYWHERE static inline unsigned rcuda_timer_bin(unsigned long long cycles) {
#if defined(__CUDA_ARCH__)
  int highest_bit = 63 - __clzll((long long)(cycles | 1));
#else
  int highest_bit = 63 - __builtin_clzll(cycles | 1);
#endif
  int shift = highest_bit > RCUDA_TIMER_STEP_BITS ? highest_bit - RCUDA_TIMER_STEP_BITS : 0;
  unsigned bin = ((unsigned)shift << RCUDA_TIMER_STEP_BITS) + (unsigned)(cycles >> shift);
  return bin < RCUDA_TIMER_BINS ? bin : RCUDA_TIMER_BINS - 1;
}

#endif
