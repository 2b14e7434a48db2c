built <- withr::local_tempdir()
cpp11::cpp_source(test_path("kernels.cpp"), env = environment(), dir = built, clean = FALSE)
library_path <- list.files(built, "[.]so$", recursive = TRUE, full.names = TRUE)

test_that("loops and reductions give R's answers, to the same bit on any number of threads", {
  set.seed(1)
  for (count in c(0, 1, 5, 1023, 1025, 3e5)) {
    x <- rnorm(count) * 10^runif(count, -5, 5)
    total_on <- function(threads) withr::with_options(list(oarlock.threads = threads), total(x))
    sums <- vapply(c(1, 2, 5), total_on, 0)
    expect_equal(sums[1], sum(x))
    expect_identical(sums, rep(sums[1], 3))
    expect_identical(in_order(count), seq_len(count) - 1L)
  }
  x <- matrix(runif(6000), 200)
  expect_equal(row_sums(x), rowSums(x))
  expect_identical(total(c(1, NA)), NA_real_)
})

test_that("shared and big arrays are read where they lie", {
  x <- runif(4e6)
  path <- write_npy(x, tempfile())
  arrays <- list(x, share(x), big_array(path))
  before <- status_bytes("RssAnon")
  expect_identical(vapply(arrays, total, 0), rep(total(x), 3))
  expect_lt(status_bytes("RssAnon") - before, 8e6)
  expect_error(total(1:3), "type double, not integer")

  stored <- big_array(write_npy(x[1:9000], path), "1M")
  expect_identical(total_by_elements(stored), total(x[1:9000]))
  Sys.setFileTime(path, Sys.time() + 5)
  Sys.sleep(0.02)
  expect_error(total_by_elements(stored), "has changed")
})

test_that("loops keep to the thread budget, also in workers", {
  for (threads in c(1L, 3L)) {
    withr::local_options(oarlock.threads = threads)
    expect_identical(c(available_cores(), threads_used(300, -1)), c(threads, threads))
  }
  in_forks <- parallel::mclapply(1:2, function(i) c(threads_used(50, -1), total(1:9 / i)))
  expect_identical(in_forks, list(c(1, 45), c(1, 22.5)))
  expect_identical(parallel::clusterEvalQ(local_workers(1), oarlock::available_cores()), list(1L))
  cores <- function() oarlock::available_cores()
  expect_identical(callr::r(cores, env = c(OARLOCK_THREADS = "7")), 7L)
  expect_identical(callr::r(args = list(alone(cores)), function(cores) {
    parallel::mcaffinity(parallel::mcaffinity()[1])
    cores()
  }), 1L)
  late <- function(cores) parallel::mccollect(parallel::mcparallel(cores()))[[1]]
  expect_identical(callr::r(late, list(alone(cores)), env = c(OARLOCK_THREADS = "7")), 1L)
  withr::local_options(oarlock.threads = "many")
  expect_error(total(1), "oarlock.threads")
})

test_that("an exception on any thread becomes an error, and the next loop runs", {
  for (failing in c(0, 50, 99)) expect_error(threads_used(100, failing), paste("index", failing))
  expect_identical(total(c(1, 2)), 3)
})

test_that("Ctrl-C ends a loop as an interrupt, on one thread and on several", {
  for (threads in 1:2) {
    found <- interrupted(
      function(path, threads) {
        options(oarlock.threads = threads)
        routine <- getNativeSymbolInfo("_kernels_threads_used", dyn.load(path))
        function(count) .Call(routine, count, -1)
      },
      function(loop) loop(1e9), function(loop) loop(1), library_path, threads
    )
    expect_identical(found, list("interrupt", 1L))
  }
})

test_that("a reduction that would lose its sum or its digits does not compile", {
  headers <- c(R.home("include"), file.path(find.package(c("cpp11", "oarlock")), "include"))
  writeLines(con = source <- tempfile(fileext = ".cpp"), "
    #include <oarlock.h>
    double a = oarlock::r::parallel_reduce(1, 0.0, [](size_t i, double sum) { sum += i; });
    double b = oarlock::r::parallel_reduce(1, 0.0, [](size_t first, size_t last) {});
    double c = oarlock::r::parallel_reduce(1, 0, [](size_t i) { return i; });
    double d = oarlock::r::parallel_reduce(1, 0, [](size_t i) { return 0.5; });")
  flags <- c("-fsyntax-only", shQuote(c(paste0("-I", headers), source)))
  said <- suppressWarnings(system2("g++", flags, stdout = TRUE, stderr = TRUE))
  expect_identical(sum(grepl("static assertion failed", said)), 4L)
})

test_that("a package that links to it with Rcpp installs and runs", {
  package <- file.path(withr::local_tempdir(), "user")
  dir.create(file.path(package, "src"), recursive = TRUE)
  fields <- c("Package: user", "Version: 1.0", "LinkingTo: Rcpp, oarlock", "Imports: Rcpp, oarlock")
  writeLines(fields, file.path(package, "DESCRIPTION"))
  writeLines(c("useDynLib(user)", "importFrom(Rcpp, evalCpp)"), file.path(package, "NAMESPACE"))
  writeLines(con = file.path(package, "src", "user.cpp"), "
    #include <Rcpp.h>
    #include <oarlock.h>
    extern \"C\" SEXP count_odd(SEXP count) {
      BEGIN_RCPP
      const long long last = Rcpp::as<double>(count);
      return Rcpp::wrap(oarlock::r::parallel_reduce(last, 0.0, [](size_t i) { return i % 2; }));
      END_RCPP
    }")
  installed <- callr::rcmd("INSTALL", c("-l", built, package))
  expect(installed$status == 0, installed$stderr)
  found <- interrupted(
    function(library) {
      loadNamespace("user", library)
      function(count) .Call("count_odd", count, PACKAGE = "user")
    },
    function(loop) loop(1e15), function(loop) loop(101), built
  )
  expect_identical(found, list("interrupt", 50))
})
