torch_code <- "
import torch
x = torch.ones(1000, device='cuda')
def count_with_torch_profiler():
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(5):
            x.add_(1)
        torch.cuda.synchronize()
    return sum(event.device_type.name == 'CUDA' and 'elementwise' in event.name for event in profile.events())
"

test_that("times are right before and after torch.profiler, and it still works after us", {
  skip_without_torch()
  result <- in_new_process(variables = list(code = torch_code), libraries = workloads_path(), {
    importing <- profileCUDA(python <- reticulate::py_run_string(code))
    work("launch_spins", 0.1, 1L)
    before <- profileCUDA(work("launch_spins", 5, 1L))
    first_count <- python$count_with_torch_profiler()
    after <- outcome_of(profileCUDA(work("launch_spins", 5, 1L)))
    released <- released_cupti()
    long <- profileCUDA(work("launch_spins", 200, 1L))
    list(
      importing = importing,
      before = before,
      after = after,
      released = released,
      long = long,
      counts = c(first_count, python$count_with_torch_profiler())
    )
  })
  expect_match(result$importing$name, "FillFunctor", all = FALSE)
  expect_equal(result$before$gputime, 5000, tolerance = 0.01)
  expect_equal(result$after$value$gputime, 5000, tolerance = 0.01)
  report_figures("5 ms kernel after torch.profiler, in us", result$after$value$gputime)
  expect_equal(result$long$gputime, 2e5, tolerance = 0.01)
  expect_length(result$after$warnings, 0)
  expect_false(result$released)
  expect_identical(result$after$value$stack, NA_integer_)
  expect_match(printed(result$after$value), "holds CUPTI's callbacks")
  expect_equal(result$counts, c(5, 5))
})

test_that("torch.profiler inside the profiled code is warned of when it takes our records", {
  skip_without_torch()
  result <- in_new_process(variables = list(code = torch_code), libraries = workloads_path(), {
    python <- reticulate::py_run_string(code)
    python$count_with_torch_profiler()
    nested <- outcome_of(profileCUDA(count <- python$count_with_torch_profiler()))
    list(nested = nested, after = profileCUDA(work("launch_spins", 5, 1L)))
  })
  expect_equal(warning_classes(result$nested), "rcuda_dropped")
  expect_equal(result$after$gputime, 5000, tolerance = 0.01)
})

test_that("each CUPTI that RCUDA_TEST_CUPTIS lists gives the same rows", {
  skip_without_gpu()
  for (path in other_cuptis()) {
    result <- in_new_process(env = c(RCUDA_CUPTI = path), {
      kernel <- loadModule(sample_kernel("dnorm.ptx"))$dnorm_kernel
      run <- function() {
        profileCUDA(.cuda(kernel, numeric(1000), 1000L, 0, 1, gridDim = c(2, 4), blockDim = 128))
      }
      list(first = run(), second = run(), released = released_cupti())
    })
    used <- grep("RCUDA_CUPTI", attr(result$first, "metadata"), value = TRUE)
    expect_match(used, path, fixed = TRUE)
    expect_equal(result$released, as.integer(strsplit(used, " ")[[1]][3]) >= 24)
    for (info in result[c("first", "second")]) {
      expect_equal(info$method, c("memcpyHtoD", "dnorm_kernel", "memcpyDtoH"))
      expect_equal(info$gridsizeY, c(NA, 4, NA))
      expect_equal(info$memtransfersize, c(4000, NA, 4000))
    }
  }
})
