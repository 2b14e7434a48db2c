# Two forked workers in a loop of calls of builtins, which is what Rprof slows most.
walk <- function(count) {
  level <- peak <- 0
  for (step in rnorm(count)) {
    level <- level + step
    peak <- max(peak, level)
  }
  peak
}
invisible(parallel::mclapply(rep(1e6, 30), walk, mc.cores = 2))
