library(testthat)
library(RCUDA)

test_check("RCUDA")
