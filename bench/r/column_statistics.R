# Prints the seconds for each column's mean and deviation on two socket workers, from their start;
# the proportional set sizes of all three processes at the end; and a sum of the results.
way <- commandArgs(trailingOnly = TRUE)[1]
columns <- as.integer(commandArgs(trailingOnly = TRUE)[2])
set.seed(1)
x <- runif(125e6)
dim(x) <- c(125e6 / columns, columns)
of_column <- function(j) {
  column <- x[, j]
  c(mean(column), sd(column))
}
pss <- function() {
  line <- grep("^Pss:", readLines("/proc/self/smaps_rollup"), value = TRUE)
  1024 * as.numeric(gsub("[^0-9]", "", line))
}

start <- proc.time()[["elapsed"]]
workers <- parallel::makeCluster(2, master = "127.0.0.1", useXDR = way != "clusterExport-native")
if (way == "bigmemory") {
  x <- bigmemory::as.big.matrix(x)
  invisible(parallel::clusterCall(workers, function(description) {
    x <<- bigmemory::attach.big.matrix(description)
    NULL
  }, bigmemory::describe(x)))
} else {
  if (way == "oarlock") x <- oarlock::share(x)
  parallel::clusterExport(workers, "x")
}
invisible(gc())
found <- parallel::parSapply(workers, seq_len(columns), of_column)
seconds <- proc.time()[["elapsed"]] - start
cat(seconds, pss() + sum(unlist(parallel::clusterCall(workers, pss))), sum(found))
parallel::stopCluster(workers)
