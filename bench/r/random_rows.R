# Prints the rows a second, in batches, from a matrix on disk whose rows end with their numbers.
arguments <- as.list(commandArgs(trailingOnly = TRUE))
names(arguments) <- c("way", "folder", "rows", "budget", "seconds")
rows <- as.numeric(arguments$rows)
path <- file.path(arguments$folder, "matrix.npy")

if (arguments$way == "make") {
  x <- cbind(matrix(runif(rows * 63), rows), seq_len(rows))
  oarlock::write_npy(x, path, by_rows = TRUE)
  oarlock::write_npy(x, sub("matrix", "columns", path))
  invisible(bigmemory::as.big.matrix(
    x, backingfile = "matrix.bin", descriptorfile = "matrix.desc", backingpath = arguments$folder
  ))
  quit()
}

x <- switch(arguments$way,
  bigmemory = bigmemory::attach.big.matrix(file.path(arguments$folder, "matrix.desc")),
  columns = oarlock::big_array(sub("matrix", "columns", path), memory = arguments$budget),
  oarlock::big_array(path, memory = arguments$budget)
)
set.seed(1)
order <- matrix(sample.int(rows), 256)
done <- 0
start <- proc.time()[["elapsed"]]
while (proc.time()[["elapsed"]] - start < as.numeric(arguments$seconds) && done < ncol(order)) {
  batch <- order[, done <- done + 1]
  found <- if (arguments$way == "read_rows") oarlock::read_rows(x, batch) else x[batch, ]
  stopifnot(found[, 64] == batch)
}
cat(done * nrow(order) / (proc.time()[["elapsed"]] - start))
