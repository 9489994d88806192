types_in <- function(source) {
  lapply(source_declarations(source), function(parameters) {
    structure(field(parameters, "type"), names = field(parameters, "name"))
  })
}

test_that("declarations are read from source as people write it", {
  found <- types_in(
    '
    // __global__ void commented(int a)
    typedef double real; using index_t = unsigned long long;
    extern "C" __global__ void __launch_bounds__(256, 2)
    first(const real *__restrict__ x, /* how many, or (none) */ index_t n, unsigned, float y[], long int k = 3) {}
    template <class T, int N> static __global__ void second(T *t, Pair<int, float> p, float **rows, const float4 *v);'
  )
  expect_equal(
    found,
    list(
      first = structure(
        c("double", "uint64", "uint32", "float", "int64"),
        names = c("x", "n", NA, "y", "k")
      ),
      second = c(t = NA, p = NA, rows = NA, v = "float")
    )
  )
  expect_equal(
    lengths(source_declarations("__global__ void a() {} __global__ void b(void) {}")),
    c(a = 0, b = 0)
  )
})

test_that("a type that the preprocessor could change is unknown, not guessed", {
  kernel <- "\n__global__ void k(real *x) {}"
  expect_equal(types_in(paste("#define real float", kernel))$k, c(x = "float"))
  expect_equal(types_in("__global__ void k(double *RESTRICT x) {}")$k, c(x = "double"))
  expect_equal(
    types_in(paste("#ifndef real\n#define real float\n#endif", kernel))$k,
    c(x = NA_character_)
  )
})

test_that("PTX gives each parameter's size, and shows which are pointers", {
  kernels <- .Call(
    rcuda_c_ptx_signatures,
    '
    .file 1 "a .entry in a string" // .entry commented()
    .func helper(.param .b32 h) { ret; }
    .visible .entry k(.param .u64 k_0, .param .u64 k_1, .param .align 8 .b8 k_2[24],
                      .param .u64 .ptr .global .align 4 k_3, .param.f32 k_4) .maxntid 64, 1, 1
    { ld.param.u64 %rd1, [k_0]; ld.param.u64 %rd2, [k_1]; { cvta.to.global.u64 %rd3, %rd1; } }
    .entry direct(.param .u64 d) { ld.param.u64 %rd1, [d]; ld.global.nc.f32 %f1, [%rd1+4]; }
    .entry none { ret; }'
  )
  expect_named(kernels, c("k", "direct", "none"))
  expect_true(kernels$direct$is_pointer)
  expect_equal(
    kernels$k,
    list(
      ptx_type = c("u64", "u64", "b8", "u64", "f32"),
      size = c(8, 8, 24, 8, 4),
      is_pointer = c(TRUE, FALSE, FALSE, TRUE, FALSE)
    )
  )
})

test_that("the mangled name gives types, the source names, and stale source nothing", {
  describe <- function(symbol, size, source, ptx_type = NULL) {
    vapply(
      kernel_signature(symbol, list(size = size, ptx_type = ptx_type), source_declarations(source)),
      format_parameter,
      ""
    )
  }
  expect_equal(
    describe("_Z5scaleIdEvPT_i", c(8, 4), "template <class T> __global__ void scale(T *x, int n)"),
    c("double* x", "int n")
  )
  expect_unknown <- function(expected, ...) {
    expect_warning(described <- describe("k", ...), "no single declaration", class = "rcuda_parse")
    expect_equal(described, expected)
  }
  expect_unknown(c("8 bytes", "4 bytes"), c(8, 4), "__global__ void k(float *x)")
  expect_unknown("32-bit integer", 4, "__global__ void k(float a)", "u32")
  expect_unknown("8 bytes", 8, "__global__ void k(float *x); __global__ void k(double *x);")
  twins <- "namespace a { __global__ void k(int *in, int *out); } namespace b { __global__ void k(int *out, int *in); }"
  expect_equal(describe("_ZN1a1kEPiS0_", c(8, 8), twins), c("int*", "int*"))
})

test_that("values are converted exactly, or refused", {
  expect_identical(as_bytes(c(1L, NA), "double", "x"), writeBin(c(1, NA), raw()))
  expect_identical(as_bytes(0.1, "float", "x"), writeBin(0.1, raw(), size = 4))
  expect_identical(as_bytes(-2, "int64", "x"), as.raw(c(0xfe, rep(0xff, 7))))
  for (bad in list(
    list(2.5, "int32"),
    list(NA, "int32"),
    list(2^31, "int32"),
    list(-1, "uint64"),
    list(256, "uint8"),
    list(2, "boolean")
  )) {
    expect_error(as_bytes(c(1, bad[[1]]), bad[[2]], "x"), "at position 2", class = "rcuda_argument")
  }
  value <- function(x, ptx_type, size) {
    as_value_bytes(x, machine_parameter(1, list(ptx_type = ptx_type, size = size)), "x")
  }
  expect_identical(value(3, "u32", 4), writeBin(3L, raw()))
  expect_identical(value(-3, "u32", 4), writeBin(-3L, raw()))
  expect_identical(value(3L, "f32", 4), writeBin(3, raw(), size = 4))
  expect_identical(value(3, NULL, 8), writeBin(3, raw()))
})
