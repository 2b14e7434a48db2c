# Writes a .npy file from its description, without the package. `bytes` are in the file's order.
npy_file <- function(type, shape, bytes, fortran = FALSE, padding = 128) {
  text <- sprintf(
    "{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }",
    type, if (fortran) "True" else "False", paste0(sprintf("%.0f,", shape), collapse = " ")
  )
  text <- paste0(formatC(text, width = -(padding - 11)), "\n")
  path <- tempfile(fileext = ".npy")
  size <- writeBin(nchar(text), raw(), size = 2)
  writeBin(c(as.raw(0x93), charToRaw("NUMPY"), as.raw(1:0), size, charToRaw(text), bytes), path)
  path
}

# Of zeros, which take no room on the disk.
sparse_npy_file <- function(shape, fortran = TRUE) {
  path <- npy_file("<f8", shape, raw(), fortran)
  connection <- file(path, "r+b")
  on.exit(close(connection))
  seek(connection, 128 + 8 * (prod(shape) - 1), rw = "write")
  writeBin(7, connection)
  path
}
