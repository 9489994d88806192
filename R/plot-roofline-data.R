# A roofline's numbers, from the set of counters "roofline" or from Nsight Compute's metrics.

precisions <- c(FP32 = "f", FP64 = "d")

# Returns a function of counters' names that gives, for each row, the first that has a value.
counter_reader <- function(operations) {
  function(...) {
    values <- rep(NA_real_, nrow(operations))
    for (column in Filter(is.numeric, .subset(operations, intersect(c(...), names(operations))))) {
      values <- either(values, column)
    }
    values
  }
}

either <- function(values, otherwise) {
  ifelse(is.na(values), otherwise, values)
}

# Nsight Compute's own sections give rates for each cycle, and may give twice that of the FMAs alone.
count_flops <- function(letter, counter, cycles) {
  count <- function(operation) {
    metric <- paste0(
      c("smsp", "sm"),
      "__sass_thread_inst_executed_op_",
      letter,
      operation,
      "_pred_on"
    )
    alias <- sprintf("flop_count_%sp_%s", chartr("f", "s", letter), operation)
    counter(paste0(metric, ".sum"), alias) |>
      either(counter(paste0(metric, ".sum.per_cycle_elapsed")) * cycles) |>
      either(counter(sprintf("derived__%s_x2", metric[1])) * cycles / 2)
  }
  count("add") + count("mul") + 2 * count("fma")
}

# For each operation: its `seconds`, DRAM `bytes`, flops in `FP32` and `FP64`, the `tensor` cores'
# share of its time, and the device's peak rates in `DRAM_peak`, `FP32_peak` and `FP64_peak`.
roofline_counts <- function(operations) {
  counter <- counter_reader(operations)
  clock <- counter("sm__cycles_elapsed.avg.per_second", "smsp__cycles_elapsed.avg.per_second")
  seconds <- either(operations$gputime / 1e6, counter("sm__cycles_elapsed.avg") / clock)
  flops <- lapply(precisions, count_flops, counter, clock * seconds)
  peaks <- lapply(precisions, function(letter) {
    metric <- sprintf("sm__sass_thread_inst_executed_op_%sfma_pred_on", letter)
    fmas <- counter(paste0(metric, ".sum.peak_sustained"))
    clock * either(2 * fmas, counter(sprintf("derived__%s_x2", metric)))
  })
  bytes <- counter("dram__bytes.sum") |>
    either(counter("dram__bytes.sum.per_second") * seconds) |>
    either(
      counter("dram__bytes_read.sum", "dram__bytes_op_read.sum", "dram_read_bytes") +
        counter("dram__bytes_write.sum", "dram__bytes_op_write.sum", "dram_write_bytes")
    )
  tensor <- counter(paste0(
    "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_",
    c("elapsed", "active")
  ))
  new_frame(c(
    list(seconds = seconds, bytes = bytes, tensor = tensor / 100),
    flops,
    structure(peaks, names = paste0(names(peaks), "_peak")),
    list(
      DRAM_peak = counter("dram__bytes.sum.peak_sustained") *
        counter("dram__cycles_elapsed.avg.per_second")
    )
  ))
}

# Returns list(kernels, ceilings, device, n_devices) for the device whose counted kernels took longest.
# `kernels` has one row for each name, longest first, in the `precision` that most of its flops have.
roofline <- function(x) {
  operations <- as.data.frame(x)
  counts <- roofline_counts(operations)
  is_counted <- counts$seconds > 0 & !is.na(counts$bytes) & !is.na(either(counts$FP32, counts$FP64))
  rows <- which(is_counted)
  if (length(rows) == 0) {
    stop_rcuda(
      "argument",
      "This profile has no kernels with a time and counts of arithmetic and of DRAM bytes.",
      "Profile again with counters = \"roofline\", or with Nsight Compute's --set roofline and --page raw."
    )
  }
  model <- table_of(x, "devices")$name[device_rows(x)[rows]]
  device <- group_numbers(list(model, x$device[rows]))
  is_chosen <- device == which.max(sum_by(counts$seconds[rows], device, max(device)))
  counts <- take_rows(counts, rows[is_chosen])
  ceilings <- vapply(
    counts[paste0(c("DRAM", names(precisions)), "_peak")],
    stats::median,
    1,
    na.rm = TRUE
  )
  names(ceilings) <- c("DRAM", names(precisions))
  list(
    kernels = roofline_kernels(counts, operations$name[rows[is_chosen]]),
    ceilings = ceilings[is.finite(ceilings) & ceilings > 0],
    device = model[is_chosen][1],
    n_devices = max(device)
  )
}

roofline_kernels <- function(counts, names) {
  kernel <- group_numbers(list(names))
  total <- function(values) sum_by(values, kernel, max(kernel))
  seconds <- total(counts$seconds)
  flops <- total(counts$FP32) + total(counts$FP64)
  # Below this share of its time, the tensor cores' work would hardly move a kernel's point.
  least_tensor_share <- 0.01
  kernels <- new_frame(list(
    name = short_names(names[!duplicated(kernel)]),
    seconds = seconds,
    precision = ifelse(total(counts$FP64) > total(counts$FP32), "FP64", "FP32"),
    intensity = flops / total(counts$bytes),
    rate = flops / seconds,
    uses_tensor = total(counts$tensor * counts$seconds) / seconds >= least_tensor_share
  ))
  take_rows(kernels, order(-seconds))
}
