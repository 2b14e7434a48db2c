# Vectors and matrices that workers get as references: in a file, or in shared memory.

big_array <- function(path, memory = NULL) {
  .Call(C_open_array, as_path(path, "path"), if (!is.null(memory)) as_word(memory, "memory"))
}

is_shareable <- function(x) {
  typeof(x) %in% c("logical", "integer", "double", "complex", "raw") && !isS4(x)
}

share <- function(x) {
  if (!is_shareable(x) && typeof(x) != "list") {
    refuse(
      "share() takes numbers, logicals, factors, raw bytes, or a list or data frame, and not ",
      if (is.character(x)) "text; make it a factor" else paste("an object of class", class(x)[1])
    )
  }
  # In a list, a short vector is smaller than its reference.
  least <- if (is.list(x)) 64 else 1
  is_wanted <- function(item) {
    is_shareable(item) && length(item) >= least && !.Call(C_is_shared, item)
  }
  vectors <- list()
  map_leaves(x, is_wanted, function(item) vectors[[length(vectors) + 1]] <<- item)
  # Each takes a mapping, of which a process may have 65,530.
  if (length(vectors) > 10000) {
    refuse("share() takes up to 10,000 vectors, and x has ", length(vectors), "; join them first")
  }
  if (length(vectors) == 0) return(x)
  shared <- .Call(C_share, vectors)
  # This frame outlives the call, and must not keep the originals alive.
  vectors <- NULL
  taken <- 0
  map_leaves(x, is_wanted, function(item) shared[[taken <<- taken + 1]])
}

map_leaves <- function(x, is_wanted, change) {
  if (typeof(x) != "list" || isS4(x)) return(if (is_wanted(x)) change(x) else x)
  changed <- lapply(unclass(x), map_leaves, is_wanted, change)
  kept <- attributes(x)
  if (is.data.frame(x)) kept[["row.names"]] <- .row_names_info(x, 0L)
  attributes(changed) <- kept
  changed
}

# R does not see the memory and the descriptors that arrays and graphs hold, so it might not collect
# the dropped ones in time. This is called before each is opened, also in a worker.
count_hidden <- local({
  total <- 0
  function(bytes) {
    if (total >= 2^29) {
      gc()
      total <<- 0
    }
    total <<- total + max(bytes, 2^24)
  }
})

read_rows <- function(x, rows) {
  if (!is.matrix(x)) refuse("x must be a matrix")
  if (!is.numeric(rows) || anyNA(rows) || any(rows < 1 | rows >= nrow(x) + 1)) {
    refuse("rows must be numbers from 1 to ", nrow(x))
  }
  places <- rep(trunc(as.numeric(rows)), each = ncol(x)) + (seq_len(ncol(x)) - 1) * nrow(x)
  found <- matrix(x[places], length(rows), ncol(x), byrow = TRUE)
  if (!is.null(dimnames(x))) dimnames(found) <- replace(dimnames(x), 1, list(rownames(x)[rows]))
  found
}

write_npy <- function(x, path, by_rows = FALSE, force = FALSE) {
  if (!is_shareable(x) || is.object(x)) {
    refuse("x must be a plain vector or array of numbers, logicals or raw bytes")
  }
  if (is.logical(x) && anyNA(x)) refuse("NumPy's booleans have no NA; write x + 0L instead")
  if (check_switch(by_rows, "by_rows") && !is.matrix(x)) refuse("by_rows is for a matrix")
  .Call(C_write_npy, x, as_path(path, "path"), by_rows, check_switch(force, "force"))
  invisible(path)
}

# The compiled code asks this while R serialises shared memory or a temporary file. A reference to
# those ends with this process, so saveRDS(), save() and whatever is unknown get the elements.
is_sending <- function() {
  frame <- sys.nframe() - 1
  if (frame == 0) return(FALSE)
  if (identical(sys.function(frame), serialize)) {
    connection <- sys.frame(frame)$connection
    return(is.null(connection) || inherits(connection, "sockconn"))
  }
  # With this, future measures what it is about to send.
  isNamespaceLoaded("parallelly") &&
    identical(sys.function(frame), asNamespace("parallelly")$serializedSize)
}
