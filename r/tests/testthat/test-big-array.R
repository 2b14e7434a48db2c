test_that("every type, order and shape reads as R's own array does", {
  set.seed(1)
  types <- list(f8 = 8, f4 = 4, i4 = 4, i2 = 2, i1 = 1, b1 = 1, c16 = 16)
  for (round in 1:70) {
    type <- names(types)[round %% length(types) + 1]
    shape <- sample(c(1, 2, 7, 33, 600), sample(3, 1), prob = c(1, 2, 2, 2, 1))
    values <- sample(-100:100, prod(shape), replace = TRUE)
    values <- switch(substr(type, 1, 1),
      f = values / 4, i = values, b = values > 0, c = values - 0.5i * values
    )
    expected <- if (length(shape) > 1) array(values, shape) else values
    fortran <- runif(1) < 0.4
    is_big <- runif(1) < 0.3
    stored <- if (fortran) values else as.vector(aperm(array(values, shape)))
    bytes <- writeBin(stored, raw(), size = types[[type]], endian = if (is_big) "big" else "little")
    descr <- paste0(if (is_big) ">" else "<", type)
    x <- big_array(npy_file(descr, shape, bytes, fortran, sample(c(128, 131), 1)), memory = "1M")

    expect_identical(dim(x), dim(expected))
    places <- sample(length(values), 50, replace = TRUE)
    expect_identical(x[places], expected[places])
    odd <- c(1, NA, 0, length(values) + 1)
    expect_identical(x[odd], expected[odd])
    expect_identical(x[-1], expected[-1])
    expect_identical(x[[length(values)]], expected[[length(values)]])
    expect_identical(sum(x), sum(expected))
    if (length(shape) == 2) {
      rows <- sample(shape[1], 9, replace = TRUE)
      expect_identical(x[rows, ], expected[rows, ])
      expect_identical(x[, shape[2]], expected[, shape[2]])
      expect_identical(read_rows(x, rows), expected[rows, , drop = FALSE])
    }
    expect_true(identical(x, expected))
  }
})

test_that("NA, NaN and infinities survive a round trip in both orders", {
  for (by_rows in c(FALSE, TRUE)) {
    for (values in list(c(1, NA, NaN, -Inf, 5, 6), c(1:5, NA), c(1:5, NA) * 1i, 1:6 > 2)) {
      expected <- matrix(values, 2)
      x <- big_array(write_npy(expected, tempfile(), by_rows))
      expect_true(identical(x[, ], expected))
      expect_true(identical(is.na(x), is.na(expected)))
    }
  }
  empty <- matrix(0, 0, 3)
  expect_identical(big_array(write_npy(empty, tempfile())), empty)
  expect_error(write_npy(c(TRUE, NA), tempfile()), "no NA")
})

test_that("a change reaches neither the original, nor its file, nor a worker's reference", {
  values <- matrix(as.numeric(1:30000), ncol = 3)
  path <- write_npy(values, tempfile())
  for (x in list(big_array(path), share(values))) {
    y <- x
    y[2, 3] <- -1
    z <- y
    z[1] <- -2
    expect_identical(c(x[2, 3], y[2, 3], z[2, 3], x[1], y[1], z[1]), c(20002, -1, -1, 1, 1, -2))
    expect_identical(sum(y), sum(values) - 20003)
    expect_identical(unserialize(serialize(z, NULL)), replace(values, c(1, 20002), c(-2, -1)))

    colnames(x) <- c("a", "b", "c")
    expect_identical(unname(colMeans(x)), colMeans(values))
    expect_lt(length(serialize(x, NULL)), 1000)
    expect_identical(unserialize(serialize(x, NULL))[5, ], c(a = 5, b = 10005, c = 20005))
  }
  expect_identical(big_array(path)[, ], values)
})

test_that("a file far larger than memory opens, maps and changes without being loaded", {
  path <- sparse_npy_file(c(2^27, 2^9))
  withr::defer(unlink(path))
  before <- status_bytes("RssAnon")
  x <- big_array(path, memory = "4M")
  expect_identical(length(x), 2^36)
  expect_identical(x[c(1, 2^36)], c(0, 7))
  y <- x
  y[2^27, 2^9] <- 8
  expect_identical(c(x[2^27, 2^9], y[2^27, 2^9]), c(7, 8))
  expect_lt(status_bytes("RssAnon") - before, 32e6)
})

test_that("a scan and random rows stay inside the budget", {
  paths <- c(sparse_npy_file(c(2^21, 16)), sparse_npy_file(c(2^21, 16), fortran = FALSE))
  withr::defer(unlink(paths))
  found <- callr::r(args = list(paths, status_bytes), function(paths, status_bytes) {
    x <- lapply(paths, oarlock::big_array, memory = "8M")
    before <- status_bytes("VmRSS")
    total <- sum(x[[1]]) + sum(x[[2]][seq(2^21, 1, by = -200), ])
    c(total, status_bytes("VmHWM") - before)
  })
  expect_identical(found[1], 14)
  expect_lt(found[2], 2 * 2^23 + 8e6)
})

test_that("a copy in R's layout is made once, is announced, and follows its file", {
  values <- matrix(runif(3e5), ncol = 300)
  path <- write_npy(values, tempfile(), by_rows = TRUE)
  copies_in <- function(code) sum(grepl("a copy", capture.output(code, type = "message")))
  expect_identical(copies_in(expect_identical(sum(big_array(path, "1M")), sum(values))), 1L)
  expect_identical(copies_in(expect_identical(colSums(big_array(path, "2M")), colSums(values))), 0L)
  old <- big_array(path)
  written <- file.mtime(path)
  write_npy(-values, path, by_rows = TRUE)
  Sys.setFileTime(path, written)
  expect_identical(copies_in(expect_identical(colSums(big_array(path)), -colSums(values))), 1L)
  expect_identical(copies_in(expect_identical(colSums(old), colSums(values))), 1L)
  expect_identical(unserialize(serialize(old, NULL))[7, ], values[7, ])
})

test_that("a saved reference opens, and fails clearly once its file has changed", {
  saveRDS(big_array(temporary <- write_npy(1:9 + 0, tempfile())), saved <- tempfile())
  unlink(temporary)
  expect_identical(readRDS(saved), 1:9 + 0)
  path <- write_npy(1:1000 + 0, withr::local_tempfile(tmpdir = dirname(tempdir())))
  x <- big_array(path)
  saveRDS(list(x = x, other = "kept"), saved)
  expect_identical(readRDS(saved)$x[1000], 1000)
  Sys.setFileTime(path, Sys.time() + 5)
  Sys.sleep(0.02)
  expect_error(x[500], "has changed", class = "oarlock_input_error")
  expect_identical(readRDS(saved)$other, "kept")
  expect_error(readRDS(saved)$x[1], "has changed")
  unlink(path)
  expect_error(sum(readRDS(saved)$x), basename(path))
})

test_that("what a worker saves of its master's temporary file outlives that file", {
  path <- write_npy(1:1000 + 0, tempfile())
  saved <- tempfile()
  parallel::clusterCall(local_workers(1), saveRDS, big_array(path), saved)
  unlink(path)
  expect_identical(readRDS(saved), 1:1000 + 0)
})

test_that("changed copies that have been dropped do not pile up", {
  path <- sparse_npy_file(c(2^22, 4))
  withr::defer(unlink(path))
  peak <- callr::r(args = list(path, status_bytes), function(path, status_bytes) {
    x <- oarlock::big_array(path, memory = "4M")
    one_in_each_page <- seq(1L, length(x), by = 512L)
    changed <- function(round) {
      y <- x
      y[one_in_each_page] <- 1
      status_bytes("RssAnon")
    }
    max(vapply(1:24, changed, 0))
  })
  # Each of the 24 copies has 128 MiB.
  expect_lt(peak, 12 * 2^27)
})

test_that("a reference of version 1 opens", {
  path <- write_npy(matrix(1:6 + 0, 2), tempfile())
  Sys.setFileTime(path, as.POSIXct(1e9, origin = "1970-01-01"))
  lines <- readLines(test_path("reference-v1.rds"))
  lines[match("PATH", lines) - 1:0] <- c(nchar(path), path)
  writeLines(lines, saved <- tempfile())
  expect_identical(readRDS(saved)[, ], matrix(1:6 + 0, 2))
})

test_that("bad input is named", {
  refused <- function(code, text) expect_error(code, text, class = "oarlock_input_error")
  refused(big_array(tempfile("absent")), "absent")
  refused(big_array(tempdir()), "not a regular file")
  refused(big_array(npy_file("<f8", 3, raw(16))), "truncated")
  refused(big_array(npy_file("<f16", 1, raw(16))), "f16")
  refused(big_array(npy_file("<f8", c(2^31, 0), raw())), "axis")
  refused(big_array(npy_file("<f8", 1, raw(8)), memory = 5), "needs 1M")
  wide <- big_array(npy_file("<i8", 2, as.raw(c(5, rep(0, 7), 1, 0, 0, 0, 0, 0, 0x20, 0))))
  expect_identical(wide[1], 5)
  refused(wide[2], "2\\^53")
  refused(read_rows(diag(2), 3), "from 1 to 2")
  writeLines("mine", own <- tempfile())
  refused(write_npy(1, own), "force")
  expect_identical(readLines(own), "mine")
})

test_that("Ctrl-C ends a long scan", {
  path <- sparse_npy_file(2^37)
  withr::defer(unlink(path))
  found <- interrupted(
    function(path) oarlock::big_array(path, "8M"), function(x) sum(x), function(x) x[2^37], path
  )
  expect_identical(found, list("interrupt", 7))
})
