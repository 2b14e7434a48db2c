shared_files <- alone(function() {
  sum(grepl("^/memfd:oarlock-", Sys.readlink(list.files("/proc/self/fd", full.names = TRUE))))
})

test_that("a shared object is identical to its original, and small to send", {
  frame <- data.frame(a = runif(9000), b = factor(1:3), day = Sys.Date(), c = TRUE)
  objects <- list(
    1:9000, matrix(c(NA, NaN, 1), 900, 90, dimnames = list(NULL, 1:90)), as.raw(rep(0:255, 90)),
    rep(c(TRUE, NA), 9000), 1:9000 * 1i, frame, list(frame, list(NULL, "text", sum), numeric()),
    numeric(), 5
  )
  for (object in objects) {
    shared <- share(object)
    expect_true(identical(shared, object, attrib.as.set = TRUE))
    sent <- serialize(shared, NULL)
    expect_lt(length(sent), 3000)
    expect_true(identical(unserialize(sent), object))
  }
  expect_identical(.row_names_info(share(frame)), -9000L)
  expect_error(share(letters), "factor", class = "oarlock_input_error")
})

test_that("socket workers read the same memory, and change only their own copy", {
  values <- matrix(runif(8e6), ncol = 8)
  workers <- local_workers()
  parallel::clusterEvalQ(workers, requireNamespace("oarlock"))
  for (x in list(share(values), big_array(write_npy(values, tempfile()), memory = "4M"))) {
    before <- unlist(parallel::clusterCall(workers, status_bytes, "RssAnon"))
    parallel::clusterExport(workers, "x", environment())
    sums <- parallel::clusterEvalQ(workers, colSums(x))
    expect_identical(sums, list(colSums(values), colSums(values)))
    expect_lt(max(unlist(parallel::clusterCall(workers, status_bytes, "RssAnon")) - before), 8e6)
    parallel::clusterEvalQ(workers[1], x[1] <- -1)
    expect_identical(unlist(parallel::clusterEvalQ(workers, x[1])), c(-1, values[1]))
    expect_identical(x[1], values[1])
  }
})

test_that("a worker lets go of what its master has dropped", {
  workers <- local_workers(1)
  for (round in 1:100) parallel::clusterCall(workers, length, share(1:99 + round))
  expect_lt(parallel::clusterCall(workers, shared_files)[[1]], 40)
})

test_that("new names do not make it copy again, and too many vectors are refused", {
  x <- y <- share(matrix(0, 100, 2))
  colnames(y) <- c("a", "b")
  gc()
  before <- shared_files()
  y <- share(y)
  expect_identical(shared_files(), before)
  expect_error(share(rep(list(numeric(64)), 10001)), "10,000")
})

test_that("foreach, future and mclapply get references", {
  x <- share(matrix(as.numeric(1:1e6), ncol = 2))
  probe <- alone(function(x, j) c(sum(x[, j]), length(serialize(x, NULL)) < 1000))
  expected <- list(c(sum(1:5e5 + 0), 1), c(sum(500001:1e6 + 0), 1))
  expect_identical(parallel::mclapply(1:2, function(j) probe(x, j), mc.cores = 2), expected)
  workers <- local_workers()
  doParallel::registerDoParallel(workers)
  expect_identical(foreach::`%dopar%`(foreach::foreach(j = 1:2), probe(x, j)), expected)
  before <- future::plan(future::cluster, workers = workers)
  withr::defer(future::plan(before))
  futures <- lapply(1:2, function(j) future::future(probe(x, j)))
  expect_identical(lapply(futures, future::value), expected)
})

test_that("what is saved, or comes from a worker, outlives whoever shared it", {
  saved <- tempfile(c("rds", "rdata", "stream"))
  returned <- callr::r(args = list(saved), function(saved) {
    x <- oarlock::share(1:1000 + 0)
    saveRDS(x, saved[1])
    save(x, file = saved[2])
    connection <- file(saved[3], "wb")
    serialize(x, connection)
    close(connection)
    x
  })
  make <- alone(function(...) oarlock::share(1:1000 + 0))
  workers <- parallel::makeCluster(1, master = "127.0.0.1")
  from_workers <- c(parallel::clusterCall(workers, make), parallel::mclapply(1:2, make))
  parallel::stopCluster(workers)
  loaded <- list(readRDS(saved[1]), get(load(saved[2])), readRDS(saved[3]), returned)
  for (x in c(loaded, from_workers)) expect_identical(x, 1:1000 + 0)
})

test_that("the memory goes with its last holder, also when that is killed", {
  gc()
  before <- shared_files()
  frame <- share(as.data.frame(matrix(0, 100, 2000)))
  expect_identical(shared_files(), before + 1L)
  rm(frame)
  for (round in 1:200) share(round)
  expect_lt(shared_files(), before + 100)
  gc()
  expect_identical(shared_files(), before)

  owner <- callr::r_session$new()
  sent <- owner$run(function() serialize(assign("x", oarlock::share(1:99 + 0), globalenv()), NULL))
  held <- unserialize(sent)
  owner$kill()
  expect_identical(held[99], 99)
  rm(held)
  gc()
  expect_error(unserialize(sent)[1], "has ended", class = "oarlock_error")
})
