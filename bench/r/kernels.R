# Prints a line for each kernel: its name, and the median seconds of Oarlock and of RcppParallel.
Rcpp::sourceCpp(commandArgs(trailingOnly = TRUE)[1])
rounds <- 5 * as.integer(commandArgs(trailingOnly = TRUE)[2])
set.seed(1)

compare <- function(name, run) {
  stopifnot(all.equal(run(TRUE), run(FALSE)))
  # The pause lets the other's threads go to sleep.
  seconds <- replicate(rounds, vapply(c(TRUE, FALSE), function(is_ours) {
    Sys.sleep(0.01)
    start <- Sys.time()
    run(is_ours)
    as.numeric(Sys.time() - start, units = "secs")
  }, 0))
  cat(name, apply(seconds, 1, median), sep = "\t", fill = 1000)
}

values <- runif(5e7)
compare("sum", function(is_ours) add_up(values, is_ours))
count <- 2000
points <- matrix(runif(100 * count), 100)
shapes <- list(
  even = rep(count, count), triangle = seq_len(count) - 1, skewed = count / seq_len(count)
)
for (name in names(shapes)) {
  results <- lapply(1:2, function(...) matrix(0, count, count))
  counts <- as.integer(shapes[[name]])
  compare(name, function(is_ours) {
    fill_distances(points, counts, results[[is_ours + 1]], is_ours)
    results[[is_ours + 1]]
  })
}
