library(testthat)
library(RCUDA)

test_check("RCUDA", filter = Sys.getenv("RCUDA_TEST_FILTER", "."))
