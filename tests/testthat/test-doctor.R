test_that("the doctor gives the cure for a CUPTI that traces nothing, and keeps the last profile", {
  result <- with_standin({
    before <- profileCUDA(play_recording())
    list(doctor = cudaDoctor(), is_kept = identical(lastCUDAProfile(), before))
  })
  doctor <- result$doctor
  expect_equal(
    doctor$ok[doctor$check %in% c("driver", "devices", "CUPTI", "trace")],
    c(TRUE, TRUE, TRUE, FALSE)
  )
  expect_match(printed(doctor), "gave no record of it. Set RCUDA_CUPTI")
  expect_true(result$is_kept)
})

test_that("the doctor gives the cure for a driver with no GPU", {
  result <- with_standin({
    make_fail("cuInit", 100)
    list(doctor = cudaDoctor(), count = getNumDevices())
  })
  expect_match(result$doctor$cure[result$doctor$check == "devices"], "CUDA_VISIBLE_DEVICES")
  expect_false("trace" %in% result$doctor$check)
  expect_identical(result$count, 0L)
})

test_that("counter permission follows the driver's setting and the process's capabilities", {
  examine <- function(setting, capabilities) {
    status <- file_with(paste0("CapEff:\t", capabilities))
    examine_counter_permission(counters_are_allowed(file_with(setting), status))
  }
  expect_true(examine("RmProfilingAdminOnly: 0", "0000000000000000")$ok)
  expect_true(examine("RmProfilingAdminOnly: 1", "0000000000200000")$ok)
  expect_match(
    examine("RmProfilingAdminOnly: 1", "00000000a80425fb")$cure,
    "NVreg_RestrictProfilingToAdminUsers=0"
  )
  expect_identical(examine("Other: 1", "0000000000000000")$ok, NA)
})
